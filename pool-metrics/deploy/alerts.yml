# Prometheus alert rules. A pool registered with `Options::alerts(false)` fires none of them.
#
# Two alerts have two rules each. The first names the kind. The second is for the whole pool, and
# stands back while the first fires. It also catches trouble that keeps moving between kinds.
groups:
  - name: littlepool-alerts
    rules:
      - alert: LittlepoolTargetMissed
        # Over 1% of the kind's runs, by three standard deviations, so that a rare kind does not
        # fire by chance.
        expr: |
          (
            increase(littlepool_kind_runs_over_target_total[5m])
            > 0.01 * increase(littlepool_kind_runs_total[5m])
              + 3 * sqrt(0.01 * increase(littlepool_kind_runs_total[5m]))
          )
          and ignoring (kind) littlepool_alerts_enabled == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Kind {{ $labels.kind }} of pool {{ $labels.pool }} on {{ $labels.instance }} is missing its wait target."
          description: &where >-
            {{ range printf "littlepool_kind_info{instance=%q,pool=%q,kind=%q} == 1" $labels.instance $labels.pool $labels.kind | query -}}
            It is spawned at {{ .Labels.location }}.
            {{- end }}

      - alert: LittlepoolTargetMissed
        # A pool that starts nothing records no waits, so the second half watches its queue.
        expr: |
          (
            rate(littlepool_runs_over_target_total[5m]) / rate(littlepool_runs_total[5m]) > 0.01
            or
            littlepool_oldest_ready_age_seconds > 10 * littlepool_wait_target_seconds
          )
          and littlepool_alerts_enabled == 1
          unless on (job, instance, pool)
          ALERTS{alertname="LittlepoolTargetMissed", alertstate="firing", kind!=""}
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} is missing its wait target."

      - alert: LittlepoolAtLimit
        # An average, since a kind leaves its limit for a moment whenever the pool probes.
        expr: |
          avg_over_time(littlepool_kind_limit[2m]) > 0.5
          and ignoring (kind, limit) littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Kind {{ $labels.kind }} of pool {{ $labels.pool }} on {{ $labels.instance }} is at a limit: {{ $labels.limit }}."
          description: *where

      - alert: LittlepoolAtLimit
        expr: |
          avg_over_time(littlepool_limit[2m]) > 0.5
          and ignoring (limit) littlepool_alerts_enabled == 1
          unless on (job, instance, pool, limit)
          ALERTS{alertname="LittlepoolAtLimit", alertstate="firing", kind!=""}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} is at a limit: {{ $labels.limit }}."

      - alert: LittlepoolLaneBacklog
        # These waits do not count against the target, since more workers would not shorten them.
        # The pool's own series covers the lanes that have none.
        expr: |
          (
            littlepool_lane_oldest_throttled_age_seconds
              > ignoring (lane) group_left () 10 * littlepool_wait_target_seconds
            or ignoring (lane)
            littlepool_oldest_throttled_age_seconds > 10 * littlepool_wait_target_seconds
          )
          and ignoring (lane) littlepool_alerts_enabled == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.lane }}Lane {{ . }}{{ else }}A lane{{ end }} of pool {{ $labels.pool }} on {{ $labels.instance }} has a backlog that its own limits hold."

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
