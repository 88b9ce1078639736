/* What the BPF programs of bpf/sleeps.bpf.c send to the recorder of stacks. */
#pragma once

#include <linux/types.h>

#define MOST_SYSTEM_CALLS 1024

enum sleep_event_type {
    EVENT_SLEEP,
    EVENT_WAKE,
    EVENT_SEND,  /* only gives the stack of a site from which a thread sends to the network */
    EVENT_REPLY, /* data has come on a socket, whether or not it wakes the thread that sent the request */
};

/* In which context a thread was woken. In an interrupt, the running thread is not the waker. */
enum wake_context { WOKEN_BY_THREAD, WOKEN_BY_TIMER, WOKEN_BY_NETWORK, WOKEN_BY_INTERRUPT };

/* The other end of a socket. `family` is 0 if that is not known. */
struct socket_peer {
    __u16 family;
    __u16 port, own_port; /* the first is in network byte order, and the second is not */
    __u8 address[16];
};

/*
 * A site is a hash of a thread's user stack pointer and instruction pointer. An event that has no stack of its own was
 * probably made from the same stack as the last one at that site.
 */
struct sleep_event {
    __u8 type, context, waits_for_io, waker_exits;
    __u32 thread;            /* that sleeps or is woken; for a reply, that sent the request */
    __u32 waker;             /* 0 unless it is a thread of the container */
    struct socket_peer peer; /* for a sleep: of the unanswered request that the thread has just sent, if any */
    __u64 site;              /* for a wake or a reply: that of the last send on the socket, or 0 */
    __u64 request_ns;        /* for those two: the time of that send, on CLOCK_MONOTONIC */
};
