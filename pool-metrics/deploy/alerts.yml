# Prometheus alert rules. A pool registered with `Options::alerts(false)` fires none of them.
groups:
  - name: littlepool-alerts
    rules:
      - alert: LittlepoolTargetMissed
        # A pool that starts nothing records no waits, so the second half watches its queue.
        expr: |
          (
            rate(littlepool_runs_over_target_total[5m]) / rate(littlepool_runs_total[5m]) > 0.01
            or
            littlepool_oldest_ready_age_seconds > 10 * littlepool_wait_target_seconds
          )
          and littlepool_alerts_enabled == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} is missing its wait target."

      - alert: LittlepoolAtLimit
        # An average, since a pool leaves its limit for a moment whenever it probes.
        expr: |
          avg_over_time(littlepool_limit[2m]) > 0.5
          and ignoring (limit) littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} is at a limit: {{ $labels.limit }}."

      - alert: LittlepoolShedding
        # The reasons left out are the app's own doing: an abort, a shutdown, a quota or a switch.
        expr: |
          (
            rate(littlepool_tasks_rejected_total{reason!~"aborted|shutdown|rate_limited|switched_off|lane_removed"}[2m])
            +
            rate(littlepool_tasks_cancelled_total[2m])
          ) > 0
          and ignoring (reason) littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} is shedding tasks: {{ $labels.reason }}."

      - alert: LittlepoolStuckTasks
        expr: littlepool_stuck > 0 and littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} has stuck tasks; its live page names them."

      - alert: LittlepoolWorkersFailing
        expr: rate(littlepool_worker_start_failures_total[2m]) > 0 and littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} cannot start workers."
