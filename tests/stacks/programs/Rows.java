import java.lang.management.ManagementFactory;

/** Keeps 150 MB, and prints the name of the garbage collector. */
public final class Rows {
    private Rows() {}

    public static void main(String[] arguments) throws InterruptedException {
        byte[][] rows = new byte[150000][1000];

        Thread.sleep(1000);
        System.out.println(ManagementFactory.getGarbageCollectorMXBeans().get(0).getName() + " " + rows.length);
    }
}
