profiles:
  default:
    events: [task-clock, page-faults, "syscalls:sys_enter_getppid"]
nodeAnnotations: {interval: 5s}
metrics: {keepEnded: 1h}
readers: [{kind: User, name: reader}]
profilers: [{kind: User, name: profiler}]
