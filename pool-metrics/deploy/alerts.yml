# Prometheus alert rules. A pool registered with `Options::alerts(false)` fires none of them.
#
# They decide nothing themselves. Each fires while the pool's own diagnosis keeps finding one of its
# causes, so the live page says why. Two minutes without that finding end it.
groups:
  - name: littlepool-alerts
    rules:
      - alert: LittlepoolTargetMissed
        expr: |
          max_over_time(littlepool_finding{cause=~"late|slow_start"}[2m]) == 1
          and ignoring (cause) littlepool_alerts_enabled == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} is missing its wait target."
          description: &where >-
            {{ range printf "max_over_time(littlepool_kind_finding{instance=%q,pool=%q,cause=%q}[2m]) == 1" $labels.instance $labels.pool $labels.cause | query | sortByLabel "kind" -}}
            Kind {{ .Labels.kind }}
            {{- range printf "littlepool_kind_info{instance=%q,pool=%q,kind=%q} == 1" $labels.instance $labels.pool .Labels.kind | query }} ({{ .Labels.location }}){{ end }}.
            {{ end -}}
            {{ range printf "max_over_time(littlepool_lane_finding{instance=%q,pool=%q,cause=%q}[2m]) == 1" $labels.instance $labels.pool $labels.cause | query | sortByLabel "lane" -}}
            Lane {{ .Labels.lane }}.
            {{ end -}}
            The live page says why, and what to change.

      - alert: LittlepoolAtLimit
        expr: |
          max_over_time(littlepool_finding{cause=~"cpu|downstream|maximum|stalled|kind_limit"}[2m]) == 1
          and ignoring (cause) littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} is at a limit: {{ $labels.cause }}."
          description: *where

      - alert: LittlepoolLaneBacklog
        expr: |
          max_over_time(littlepool_finding{cause=~"lane_limit"}[2m]) == 1
          and ignoring (cause) littlepool_alerts_enabled == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} has a backlog at a lane's own limits."
          description: *where

      - alert: LittlepoolShedding
        expr: |
          max_over_time(littlepool_finding{cause=~"shedding"}[2m]) == 1
          and ignoring (cause) littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} is rejecting or cancelling tasks."
          description: *where

      - alert: LittlepoolStuckTasks
        expr: |
          max_over_time(littlepool_finding{cause=~"stuck"}[2m]) == 1
          and ignoring (cause) littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} has stuck tasks."
          description: *where

      - alert: LittlepoolWorkersFailing
        expr: |
          max_over_time(littlepool_finding{cause=~"start_failure"}[2m]) == 1
          and ignoring (cause) littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} cannot start workers."
          description: *where

      - alert: LittlepoolPanics
        expr: |
          max_over_time(littlepool_finding{cause=~"panics"}[2m]) == 1
          and ignoring (cause) littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} has tasks that keep panicking."
          description: *where

      - alert: LittlepoolShutDown
        expr: |
          max_over_time(littlepool_finding{cause=~"shut_down"}[2m]) == 1
          and ignoring (cause) littlepool_alerts_enabled == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pool {{ $labels.pool }} on {{ $labels.instance }} is shut down, but its process goes on."
          description: *where
