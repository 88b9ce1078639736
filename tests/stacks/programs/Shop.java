import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Shop garbage: keeps a cache while it makes garbage. Shop own|shared: two clerks, each with a lock or both with one.
 * Shop future MS: waits for tasks that each pause for so long.
 */
public class Shop {
    static volatile Object last;

    static void makeGarbage() {
        List<int[]> cache = new ArrayList<>();
        for (int i = 0; i < 700_000; i++) cache.add(new int[8]);
        for (int i = 0; i < 6_000_000; i++) cache.set(i % cache.size(), new int[8]);
        last = cache;
    }

    static long price(long seed) {
        for (int i = 0; i < 100_000; i++) seed = seed * 6364136223846793005L + (seed >>> 29);
        return seed;
    }

    static long book(Object lock, long seed) {
        synchronized (lock) {
            return price(seed);
        }
    }

    static Object pause(int ms) throws InterruptedException {
        Thread.sleep(ms);
        return null;
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("future")) {
            ExecutorService pool = Executors.newFixedThreadPool(2);
            for (int i = 0; i < 20; i++) pool.submit(() -> pause(Integer.parseInt(arguments[1]))).get();
            pool.shutdown();
            return;
        }
        if (arguments[0].equals("garbage")) {
            makeGarbage();
            return;
        }
        Object shared = new Object();
        List<Thread> clerks = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            Object lock = arguments[0].equals("shared") ? shared : new Object();
            clerks.add(new Thread(() -> {
                long seed = 1;
                for (int order = 0; order < 2_400; order++) seed = book(lock, seed);
                last = seed;
            }, "clerk-" + i));
        }
        for (Thread clerk : clerks) clerk.start();
        for (Thread clerk : clerks) clerk.join();
    }
}
