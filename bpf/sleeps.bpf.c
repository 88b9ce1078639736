/*
 * BPF programs that tell the recorder of stacks when a container's threads go to sleep, and who wakes them. An event
 * that goes through `events_with_stack` gets the thread's registers and stack from perf.
 */
#include "bpf/sleeps_layout.h"
#include "bpf/tasks.bpf.h"

#define DEEPEST_CGROUP 16
#define DEEPEST_PID_NAMESPACE 8

/*
 * Each CPU may copy one stack a millisecond, and save up for a burst. Half of that is kept
 * for sites without a stack.
 */
#define STACK_COST_NS 1000000ULL
#define STACK_BURST_NS (64 * STACK_COST_NS)
#define SITE_SLOTS 16381
#define SITE_EXPIRY_NS 100000000ULL
/* A wake belongs to the socket that became ready at most this long before. */
#define SOCKET_EXPIRY_NS 50000

/* The kernel's constants. */
#define TASK_SLEEPING 3
#define PF_EXITING 4
#define AF_INET6 10
#define TCP_CLOSE 7
#define PURE_ACK_TRUESIZE 2
enum { TIMER_SOFTIRQ = 1, NET_RX_SOFTIRQ = 3 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct task_struct___sleeps {
    unsigned __state, flags;
    unsigned in_iowait : 1;
};
struct pt_regs___x86 {
    unsigned long sp, ip;
};
struct pt_regs___arm64 {
    __u64 sp, pc;
};
struct in6_addr {
    int unused;
};
struct sock_common {
    __u32 skc_daddr, skc_rcv_saddr;
    __u16 skc_dport, skc_num;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr;
};
struct sock {
    struct sock_common __sk_common;
};
struct sk_buff {
    struct sock *sk;
    unsigned truesize;
};
#pragma clang attribute pop

struct cpu_state {
    __u32 softirq; /* 1 + the number of the one that runs; or 0 */
    __u32 in_timer, in_interrupt;
    __u64 socket, socket_ns; /* the kernel address of the socket that became ready last */
    __u64 sender, sent_on;   /* the kernel addresses of the task that sent last, and of its socket */
    __u64 stacks_paid_ns;    /* until when the stacks so far have used up the CPU's allowance */
};

struct site_mark {
    __u64 site, at_ns;
};

struct request {
    __u64 site, at_ns;
    __u32 thread, is_answered;
};

/* The loader sets these. */
__u64 cgroup_id;
__u32 pid_namespace;

PER_CPU(cpu_states, struct cpu_state, 1);
PER_CPU(system_calls, __u64, MOST_SYSTEM_CALLS);
ARRAY(site_marks, struct site_mark, SITE_SLOTS);
MAP(requests, LRU_HASH, __u64, struct request, 8192, 0);
MAP(events, PERF_EVENT_ARRAY, __u32, __u32, 0, 0);
MAP(events_with_stack, PERF_EVENT_ARRAY, __u32, __u32, 0, 0);

static __always_inline struct cpu_state *this_cpu(void)
{
    return bpf_map_lookup_elem(&cpu_states, &(__u32){0});
}

static __always_inline int is_in_container(struct task_struct *task)
{
    struct cgroup *cgroup = task->cgroups->dfl_cgrp;

    for (int level = 0; level < DEEPEST_CGROUP && cgroup; level++) {
        if (cgroup->kn->id == cgroup_id)
            return 1;
        cgroup = cgroup->self.parent ? cgroup->self.parent->cgroup : 0;
    }
    return 0;
}

/* As the recorder sees it, which may itself be in a container. */
static __noinline __u32 thread_id(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned deepest = BPF_CORE_READ(pid, level);

    UP_TO (level, deepest + 1, DEEPEST_PID_NAMESPACE) {
        struct upid *number =
            (void *)pid + bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid);

        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline __u64 site_of(struct task_struct *task)
{
    struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(task);
    struct pt_regs___arm64 *arm64 = (void *)x86;
    __u64 pc = bpf_core_field_exists(x86->ip) ? BPF_CORE_READ(x86, ip) : BPF_CORE_READ(arm64, pc);

    return (((__u64)BPF_CORE_READ(x86, sp) * 0x9e3779b97f4a7c15ULL) ^ pc) * 0x9e3779b97f4a7c15ULL + task->pid;
}

static __always_inline int may_copy_stack(struct cpu_state *cpu, __u64 site)
{
    struct site_mark *mark = bpf_map_lookup_elem(&site_marks, &(__u32){site % SITE_SLOTS});
    __u64 now = bpf_ktime_get_ns(), paid_ns = cpu->stacks_paid_ns > now ? cpu->stacks_paid_ns : now;

    if (!mark)
        return 0;

    int is_known = mark->site == site && now - mark->at_ns < SITE_EXPIRY_NS;
    if (paid_ns - now > (is_known ? STACK_BURST_NS / 2 : STACK_BURST_NS))
        return 0;
    cpu->stacks_paid_ns = paid_ns + STACK_COST_NS;
    *mark = (struct site_mark){site, now};
    return 1;
}

/* Returns whether the peer is on this machine, and so sends from the thread that is running. */
static __always_inline int describe_peer(__u64 address, struct socket_peer *peer)
{
    struct sock_common *socket = (void *)address;
    __u32 words[4] = {BPF_CORE_READ(socket, skc_daddr)};
    int is_local = (__u8)words[0] == 127 || words[0] == BPF_CORE_READ(socket, skc_rcv_saddr);

    peer->family = BPF_CORE_READ(socket, skc_family);
    peer->port = BPF_CORE_READ(socket, skc_dport);
    peer->own_port = BPF_CORE_READ(socket, skc_num);
    if (peer->family == AF_INET6 && bpf_core_field_exists(socket->skc_v6_daddr)) {
        bpf_core_read(words, sizeof words, &socket->skc_v6_daddr);
        /* ::1, or 127.x.x.x as IPv6 maps it. Both CPUs are little-endian. */
        is_local = !words[0] && !words[1] && (words[2] ? (__u8)words[3] == 127 : words[3] == 1 << 24);
    }
    __builtin_memcpy(peer->address, words, sizeof words);
    return is_local;
}

static __always_inline void take_request(__u64 socket, struct sleep_event *event)
{
    struct request *request = bpf_map_lookup_elem(&requests, &socket);

    if (request) {
        event->site = request->site;
        event->request_ns = request->at_ns;
        bpf_map_delete_elem(&requests, &socket);
    }
}

static __always_inline void describe_unanswered_request(struct cpu_state *cpu, struct task_struct *task,
                                                        struct sleep_event *event)
{
    __u64 socket = cpu->sent_on;
    struct request *request = cpu->sender == (__u64)task ? bpf_map_lookup_elem(&requests, &socket) : 0;

    if (request && !request->is_answered && request->thread == event->thread)
        describe_peer(socket, &event->peer);
    cpu->sender = 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[1];
    struct task_struct___sleeps *more = (void *)task;
    struct cpu_state *cpu = this_cpu();

    /* The first argument says that the task was preempted. */
    if ((__u8)arguments[0] || !(more->__state & TASK_SLEEPING) || !cpu || !is_in_container(task))
        return 0;

    struct sleep_event event = {EVENT_SLEEP, .waits_for_io = BPF_CORE_READ_BITFIELD_PROBED(more, in_iowait),
                                .thread = thread_id(task), .site = site_of(task)};
    describe_unanswered_request(cpu, task, &event);
    if (may_copy_stack(cpu, event.site))
        bpf_perf_event_output(arguments, &events_with_stack, BPF_F_CURRENT_CPU, &event, sizeof event);
    else
        bpf_perf_event_output(arguments, &events, BPF_F_CURRENT_CPU, &event, sizeof event);
    return 0;
}

SEC("tp_btf/sched_waking")
int on_wake(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0], *running = bpf_get_current_task_btf();
    struct cpu_state *cpu = this_cpu();

    if (!cpu || !is_in_container(task))
        return 0;

    struct sleep_event event = {EVENT_WAKE, WOKEN_BY_THREAD, .thread = thread_id(task)};
    if (cpu->in_timer || (!cpu->in_interrupt && cpu->softirq == 1 + TIMER_SOFTIRQ))
        event.context = WOKEN_BY_TIMER;
    else if (!cpu->in_interrupt && cpu->softirq == 1 + NET_RX_SOFTIRQ)
        event.context = WOKEN_BY_NETWORK;
    else if (cpu->in_interrupt || cpu->softirq)
        event.context = WOKEN_BY_INTERRUPT;

    int is_by_running = event.context == WOKEN_BY_THREAD;
    if ((is_by_running || event.context == WOKEN_BY_NETWORK) &&
        bpf_ktime_get_ns() - cpu->socket_ns < SOCKET_EXPIRY_NS) {
        is_by_running |= describe_peer(cpu->socket, &event.peer);
        take_request(cpu->socket, &event);
    }
    if (is_by_running && is_in_container(running)) {
        event.waker = thread_id(running);
        event.waker_exits = !!(((struct task_struct___sleeps *)running)->flags & PF_EXITING);
    }
    bpf_perf_event_output(arguments, &events, BPF_F_CURRENT_CPU, &event, sizeof event);
    return 0;
}

/* A packet that a thread sends may be a request. An event loop then waits for the reply in another function. */
SEC("tp_btf/net_dev_queue")
int on_send(__u64 *arguments)
{
    struct sk_buff *packet = (void *)arguments[0];
    struct task_struct *task = bpf_get_current_task_btf();
    struct cpu_state *cpu = this_cpu();
    __u64 socket = (__u64)BPF_CORE_READ(packet, sk);

    if (!cpu || cpu->softirq || cpu->in_interrupt || cpu->in_timer || !socket ||
        packet->truesize == PURE_ACK_TRUESIZE || !is_in_container(task))
        return 0;

    struct sleep_event event = {EVENT_SEND, .site = site_of(task)};
    if (may_copy_stack(cpu, event.site))
        bpf_perf_event_output(arguments, &events_with_stack, BPF_F_CURRENT_CPU, &event, sizeof event);
    bpf_map_update_elem(&requests, &socket, &(struct request){event.site, bpf_ktime_get_ns(), thread_id(task), 0},
                        BPF_ANY);
    cpu->sender = (__u64)task;
    cpu->sent_on = socket;
    return 0;
}

static __always_inline int note_socket(__u64 *arguments)
{
    struct cpu_state *cpu = this_cpu();

    if (cpu) {
        cpu->socket = arguments[0];
        cpu->socket_ns = bpf_ktime_get_ns();
    }
    return 0;
}

/* From Linux 6.3, for sockets of every kind. */
SEC("tp_btf/sk_data_ready")
int on_data(__u64 *arguments)
{
    __u64 socket = arguments[0];
    struct request *request = bpf_map_lookup_elem(&requests, &socket);

    if (request && !request->is_answered) {
        struct sleep_event event = {EVENT_REPLY, .thread = request->thread, .site = request->site,
                                    .request_ns = request->at_ns};

        request->is_answered = 1;
        describe_peer(socket, &event.peer);
        bpf_perf_event_output(arguments, &events, BPF_F_CURRENT_CPU, &event, sizeof event);
    }
    return note_socket(arguments);
}

SEC("tp_btf/tcp_probe")
int on_tcp_segment(__u64 *arguments)
{
    return note_socket(arguments);
}

SEC("tp_btf/inet_sock_set_state")
int on_tcp_state(__u64 *arguments)
{
    /* Another socket may get this one's address. */
    if ((int)arguments[2] == TCP_CLOSE)
        bpf_map_delete_elem(&requests, &(__u64){arguments[0]});
    return note_socket(arguments);
}

/* Defines a program that stores `value` in a member of this CPU's state. */
#define SET_ON(tracepoint, member, value)                                                                              \
    SEC("tp_btf/" #tracepoint)                                                                                         \
    int on_##tracepoint(__u64 *arguments)                                                                              \
    {                                                                                                                  \
        struct cpu_state *cpu = this_cpu();                                                                            \
                                                                                                                       \
        (void)arguments;                                                                                               \
        if (cpu) {                                                                                                     \
            cpu->member = value;                                                                                       \
            cpu->socket_ns = 0;                                                                                        \
        }                                                                                                              \
        return 0;                                                                                                      \
    }

SET_ON(softirq_exit, softirq, 0)
SET_ON(softirq_entry, softirq, 1 + (__u32)arguments[0])
SET_ON(hrtimer_expire_exit, in_timer, 0)
SET_ON(hrtimer_expire_entry, in_timer, 1)
SET_ON(irq_handler_exit, in_interrupt, 0)
SET_ON(irq_handler_entry, in_interrupt, 1)

SEC("tp_btf/sys_enter")
int on_system_call(__u64 *arguments)
{
    __u64 *count = bpf_map_lookup_elem(&system_calls, &(__u32){arguments[1]});

    if (count && is_in_container(bpf_get_current_task_btf()))
        ++*count;
    return 0;
}
