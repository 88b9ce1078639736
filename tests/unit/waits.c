/* The critical path through constructed histories of threads, in which a wake is missing or comes early. */
#include "base/clock.h"
#include "stacks/critical_path.h"

#include "tests/unit/unit.h"

#include <arpa/inet.h>

enum { MAIN = 1, WORKER, STEPS = 10 };
#define START SECOND
#define STEP (100 * MILLISECOND)
#define END (START + STEPS * STEP)
/* How long a thread runs between two sleeps. */
#define RUN (20 * MICROSECOND)

#define SCOPED_HISTORY(name)                                                                                           \
    SCOPED_ARENA(arena);                                                                                               \
    struct stack_store store = STACK_STORE(&arena);                                                                    \
    struct thread_histories name = HISTORY(&store)

static void sleep_in(struct thread_histories *history, pid_t tid, const char *kernel_function, uint64_t time_ns)
{
    struct location *location = stack_store_named_location(history->store, FRAME_KERNEL, kernel_function, NULL);
    const char *name = stack_store_name(history->store, "app");

    history_add_event(
        history, &(struct sleep_event){EVENT_SLEEP, .thread = tid, .site = tid},
        (struct timed_stack){time_ns, stack_store_add(history->store, name, name, (location_list){&location, 1})});
}

static void wake(struct thread_histories *history, pid_t tid, enum wake_context context, uint64_t time_ns)
{
    history_add_event(history, &(struct sleep_event){EVENT_WAKE, context, .thread = tid},
                      (struct timed_stack){time_ns});
}

/* The time that the main thread waited for `kind` between START and END. */
static uint64_t slept_ns(struct thread_histories *history, const char *kind)
{
    struct table sleeps = {sleeps_table, STATUS_SCALED};
    uint64_t sum_ns = 0;

    critical_path_add_rows(history->store->arena, history, history_thread(history, MAIN), START, END, &sleeps);
    each (row, sleeps.rows)
        if (same(row->cells[SLEEP_KIND], kind))
            sum_ns += row->value;
    return sum_ns;
}

TEST(a_sleep_without_a_wake_lasts_until_the_thread_is_seen_to_run)
{
    enum { NEXT_SLEEP, CPU_SAMPLE, EXIT };

    for (int evidence = NEXT_SLEEP; evidence <= EXIT; evidence++) {
        SCOPED_HISTORY(history);

        sleep_in(&history, MAIN, "do_nanosleep", START);
        if (evidence == NEXT_SLEEP)
            sleep_in(&history, MAIN, "pipe_read", START + STEP);
        else if (evidence == CPU_SAMPLE)
            history_cpu_sample(&history, MAIN, (struct timed_stack){START + STEP});
        else
            history_exit(&history, MAIN, START + STEP);
        assert_int_equal(slept_ns(&history, "timer"), STEP);
    }
}

TEST(a_sleep_whose_wake_came_before_it_took_no_time)
{
    SCOPED_HISTORY(history);

    history_cpu_sample(&history, MAIN, (struct timed_stack){START});
    wake(&history, MAIN, WOKEN_BY_THREAD, START + RUN);
    sleep_in(&history, MAIN, "pipe_read", START + 2 * RUN);
    sleep_in(&history, MAIN, "do_nanosleep", END - STEP);
    history_exit(&history, MAIN, END);
    assert_int_equal(slept_ns(&history, "pipe"), 0);
    assert_int_equal(slept_ns(&history, "timer"), STEP);
}

/* The main thread sleeps in `kernel_function` for each step of time. The wake of step `missed` is left out. */
static void sleep_in_steps(struct thread_histories *history, const char *kernel_function, int steps, int missed)
{
    for (int step = 0; step < steps; step++) {
        sleep_in(history, MAIN, kernel_function, START + step * STEP);
        if (step != missed)
            wake(history, MAIN, WOKEN_BY_TIMER, START + (step + 1) * STEP - RUN);
    }
}

TEST(a_thread_that_polls_waits_for_its_worker_whichever_wake_is_missed)
{
    for (int missed = 0; missed < STEPS; missed++) {
        SCOPED_HISTORY(history);

        history_fork(&history, WORKER, MAIN, START);
        sleep_in(&history, WORKER, "sock_recvmsg", START);
        sleep_in_steps(&history, "do_nanosleep", STEPS - 1, missed);
        sleep_in(&history, MAIN, "do_nanosleep", END - STEP);
        wake(&history, WORKER, WOKEN_BY_NETWORK, END - STEP / 2);
        history_exit(&history, WORKER, END - STEP / 2);
        if (missed != STEPS - 1)
            wake(&history, MAIN, WOKEN_BY_TIMER, END);
        history_exit(&history, MAIN, END);
        assert_int_equal(slept_ns(&history, "network"), END - STEP / 2 - START);
        assert_int_equal(slept_ns(&history, "timer"), 0);
    }
}

TEST(an_event_loop_with_a_ticker_waits_for_its_reply_whichever_wake_is_missed)
{
    for (int missed = 0; missed < STEPS; missed++) {
        SCOPED_HISTORY(history);

        sleep_in_steps(&history, "ep_poll", STEPS, missed);
        history_cpu_sample(&history, MAIN, (struct timed_stack){END});
        history_add_event(
            &history,
            &(struct sleep_event){EVENT_REPLY, .thread = MAIN, .peer = {AF_INET, htons(80)}, .request_ns = START},
            (struct timed_stack){END});
        assert_int_equal(slept_ns(&history, "network"), END - START - (STEPS - 1) * RUN);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sleep_without_a_wake_lasts_until_the_thread_is_seen_to_run),
        cmocka_unit_test(a_sleep_whose_wake_came_before_it_took_no_time),
        cmocka_unit_test(a_thread_that_polls_waits_for_its_worker_whichever_wake_is_missed),
        cmocka_unit_test(an_event_loop_with_a_ticker_waits_for_its_reply_whichever_wake_is_missed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
