# Run with `promtool test rules`.
rule_files:
  - ../../deploy/alerts.yml
evaluation_interval: 30s
tests:
  - name: a pool misses its target by late runs, or by starting none
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="late"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="stalled"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="fine"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="batch"}', values: 0x30 }
      - { series: 'littlepool_runs_total{instance="a",pool="late"}', values: 0+1000x30 }
      - { series: 'littlepool_runs_over_target_total{instance="a",pool="late"}', values: 0+20x30 }
      - { series: 'littlepool_runs_total{instance="a",pool="fine"}', values: 0+1000x30 }
      - { series: 'littlepool_runs_over_target_total{instance="a",pool="fine"}', values: 0+9x30 }
      - { series: 'littlepool_runs_total{instance="a",pool="batch"}', values: 0+1000x30 }
      - { series: 'littlepool_runs_over_target_total{instance="a",pool="batch"}', values: 0+1000x30 }
      - { series: 'littlepool_runs_total{instance="a",pool="stalled"}', values: 7x30 }
      - { series: 'littlepool_runs_over_target_total{instance="a",pool="stalled"}', values: 0x30 }
      - { series: 'littlepool_oldest_ready_age_seconds{instance="a",pool="stalled"}', values: 1+30x30 }
      - { series: 'littlepool_wait_target_seconds{instance="a",pool="stalled"}', values: 0.01x30 }
    alert_rule_test:
      - { eval_time: 9m, alertname: LittlepoolTargetMissed, exp_alerts: [] }
      - eval_time: 15m
        alertname: LittlepoolTargetMissed
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: late }
            exp_annotations: { summary: "Pool late on a is missing its wait target." }
          - exp_labels: { severity: warning, instance: a, pool: stalled }
            exp_annotations: { summary: "Pool stalled on a is missing its wait target." }

  - name: a limit fires through a probe, and a brief one does not
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="brief"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="batch"}', values: 0x30 }
      - { series: 'littlepool_limit{instance="a",pool="db",limit="downstream"}', values: 1x25 0 1x4 }
      - { series: 'littlepool_limit{instance="a",pool="db",limit="cpu"}', values: 0x30 }
      - { series: 'littlepool_limit{instance="a",pool="brief",limit="cpu"}', values: 0x23 1x6 }
      - { series: 'littlepool_limit{instance="a",pool="batch",limit="cpu"}', values: 1x30 }
    alert_rule_test:
      - { eval_time: 4m, alertname: LittlepoolAtLimit, exp_alerts: [] }
      - eval_time: 15m
        alertname: LittlepoolAtLimit
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, limit: downstream }
            exp_annotations: { summary: "Pool db on a is at a limit: downstream." }

  - name: a late kind is named in place of its pool, even if it is a small part of it
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="batch"}', values: 0x30 }
      - { series: 'littlepool_runs_total{instance="a",pool="db"}', values: 0+10000x30 }
      - { series: 'littlepool_runs_over_target_total{instance="a",pool="db"}', values: 0+1030x30 }
      - { series: 'littlepool_kind_info{instance="a",pool="db",kind="load_user",location="src/db.rs:41"}', values: 1x30 }
      - { series: 'littlepool_kind_info{instance="a",pool="db",kind="load_user",location="src/db.rs:40"}', values: 0x30 }
      - { series: 'littlepool_kind_runs_total{instance="a",pool="db",kind="load_user"}', values: 0+1000x30 }
      - { series: 'littlepool_kind_runs_over_target_total{instance="a",pool="db",kind="load_user"}', values: 0+1000x30 }
      - { series: 'littlepool_kind_runs_total{instance="a",pool="db",kind="(other)"}', values: 0+20x30 }
      - { series: 'littlepool_kind_runs_over_target_total{instance="a",pool="db",kind="(other)"}', values: 0+10x30 }
      - { series: 'littlepool_kind_runs_total{instance="a",pool="db",kind="render"}', values: 0+8000x30 }
      - { series: 'littlepool_kind_runs_over_target_total{instance="a",pool="db",kind="render"}', values: 0+20x30 }
      - { series: 'littlepool_kind_runs_total{instance="a",pool="db",kind="rare"}', values: 0+10x30 }
      - { series: 'littlepool_kind_runs_over_target_total{instance="a",pool="db",kind="rare"}', values: 0+0.2x30 }
      - { series: 'littlepool_kind_runs_total{instance="a",pool="batch",kind="import"}', values: 0+10x30 }
      - { series: 'littlepool_kind_runs_over_target_total{instance="a",pool="batch",kind="import"}', values: 0+10x30 }
    alert_rule_test:
      - { eval_time: 9m, alertname: LittlepoolTargetMissed, exp_alerts: [] }
      - eval_time: 15m
        alertname: LittlepoolTargetMissed
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, kind: load_user }
            exp_annotations:
              summary: "Kind load_user of pool db on a is missing its wait target."
              description: "It is spawned at src/db.rs:41."
          - exp_labels: { severity: warning, instance: a, pool: db, kind: (other) }
            exp_annotations:
              summary: "Kind (other) of pool db on a is missing its wait target."
              description: ""

  - name: each kind's limit is named, though the pool reports only one
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_limit{instance="a",pool="db",limit="downstream"}', values: 1x30 }
      - { series: 'littlepool_kind_info{instance="a",pool="db",kind="load_user",location="src/db.rs:41"}', values: 1x30 }
      - { series: 'littlepool_kind_info{instance="a",pool="db",kind="a\"b",location="src/image.rs:7"}', values: 1x30 }
      - { series: 'littlepool_kind_limit{instance="a",pool="db",kind="load_user",limit="downstream"}', values: 1x25 0 1x4 }
      - { series: 'littlepool_kind_limit{instance="a",pool="db",kind="a\"b",limit="cpu"}', values: 1x30 }
      - { series: 'littlepool_kind_limit{instance="a",pool="db",kind="render",limit="cpu"}', values: 0x30 }
    alert_rule_test:
      - eval_time: 15m
        alertname: LittlepoolAtLimit
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, kind: load_user, limit: downstream }
            exp_annotations:
              summary: "Kind load_user of pool db on a is at a limit: downstream."
              description: "It is spawned at src/db.rs:41."
          - exp_labels: { severity: warning, instance: a, pool: db, kind: 'a"b', limit: cpu }
            exp_annotations:
              summary: "Kind a\"b of pool db on a is at a limit: cpu."
              description: "It is spawned at src/image.rs:7."

  - name: a limit that keeps moving between kinds fires for the pool
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_limit{instance="a",pool="db",limit="cpu"}', values: 1x30 }
      - { series: 'littlepool_kind_limit{instance="a",pool="db",kind="first",limit="cpu"}', values: 1x7 0x7 1x7 0x7 }
      - { series: 'littlepool_kind_limit{instance="a",pool="db",kind="second",limit="cpu"}', values: 0x7 1x7 0x7 1x7 }
    alert_rule_test:
      - eval_time: 15m
        alertname: LittlepoolAtLimit
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, limit: cpu }
            exp_annotations:
              summary: "Pool db on a is at a limit: cpu."

  - name: a backlog that a lane's own limits hold fires, with or without the lane's series
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_wait_target_seconds{instance="a",pool="db"}', values: 0.01x30 }
      - { series: 'littlepool_oldest_throttled_age_seconds{instance="a",pool="db"}', values: 1+30x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="unlabelled"}', values: 1x30 }
      - { series: 'littlepool_wait_target_seconds{instance="a",pool="unlabelled"}', values: 0.01x30 }
      - { series: 'littlepool_oldest_throttled_age_seconds{instance="a",pool="unlabelled"}', values: 1+30x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="batch"}', values: 0x30 }
      - { series: 'littlepool_wait_target_seconds{instance="a",pool="batch"}', values: 0.01x30 }
      - { series: 'littlepool_oldest_throttled_age_seconds{instance="a",pool="batch"}', values: 1+30x30 }
      - { series: 'littlepool_lane_oldest_throttled_age_seconds{instance="a",pool="db",lane="reports"}', values: 1+30x30 }
      - { series: 'littlepool_lane_oldest_throttled_age_seconds{instance="a",pool="db",lane="bursty"}', values: 5x15 0 5x14 }
      - { series: 'littlepool_lane_oldest_throttled_age_seconds{instance="a",pool="db",lane="paced"}', values: 0.05x30 }
    alert_rule_test:
      - { eval_time: 9m, alertname: LittlepoolLaneBacklog, exp_alerts: [] }
      - eval_time: 15m
        alertname: LittlepoolLaneBacklog
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, lane: reports }
            exp_annotations:
              summary: "Lane reports of pool db on a has a backlog that its own limits hold."
          - exp_labels: { severity: warning, instance: a, pool: unlabelled }
            exp_annotations:
              summary: "A lane of pool unlabelled on a has a backlog that its own limits hold."

  - name: shedding fires before or after acceptance, and quotas and aborts do not
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="batch"}', values: 0x30 }
      - { series: 'littlepool_tasks_rejected_total{instance="a",pool="db",reason="queue_full"}', values: 0+5x30 }
      - { series: 'littlepool_tasks_cancelled_total{instance="a",pool="db",reason="queue_full"}', values: 0x30 }
      - { series: 'littlepool_tasks_rejected_total{instance="a",pool="db",reason="deadline"}', values: 0x30 }
      - { series: 'littlepool_tasks_cancelled_total{instance="a",pool="db",reason="deadline"}', values: 0+5x30 }
      - { series: 'littlepool_tasks_rejected_total{instance="a",pool="db",reason="rate_limited"}', values: 0+5x30 }
      - { series: 'littlepool_tasks_cancelled_total{instance="a",pool="db",reason="rate_limited"}', values: 0x30 }
      - { series: 'littlepool_tasks_rejected_total{instance="a",pool="db",reason="aborted"}', values: 0x30 }
      - { series: 'littlepool_tasks_cancelled_total{instance="a",pool="db",reason="aborted"}', values: 0+5x30 }
      - { series: 'littlepool_tasks_rejected_total{instance="a",pool="batch",reason="queue_full"}', values: 0+5x30 }
      - { series: 'littlepool_tasks_cancelled_total{instance="a",pool="batch",reason="queue_full"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 4m, alertname: LittlepoolShedding, exp_alerts: [] }
      - eval_time: 15m
        alertname: LittlepoolShedding
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, reason: queue_full }
            exp_annotations: { summary: "Pool db on a is shedding tasks: queue_full." }
          - exp_labels: { severity: warning, instance: a, pool: db, reason: deadline }
            exp_annotations: { summary: "Pool db on a is shedding tasks: deadline." }

  - name: a task that stays stuck fires
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="freed"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="batch"}', values: 0x30 }
      - { series: 'littlepool_stuck{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_stuck{instance="a",pool="freed"}', values: 1x20 0x9 }
      - { series: 'littlepool_stuck{instance="a",pool="batch"}', values: 3x30 }
    alert_rule_test:
      - { eval_time: 4m, alertname: LittlepoolStuckTasks, exp_alerts: [] }
      - eval_time: 15m
        alertname: LittlepoolStuckTasks
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db }
            exp_annotations: { summary: "Pool db on a has stuck tasks; its live page names them." }

  - name: workers that keep failing to start fire, and one failure does not
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="once"}', values: 1x30 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="batch"}', values: 0x30 }
      - { series: 'littlepool_worker_start_failures_total{instance="a",pool="db"}', values: 0+3x30 }
      - { series: 'littlepool_worker_start_failures_total{instance="a",pool="once"}', values: 0x18 1x11 }
      - { series: 'littlepool_worker_start_failures_total{instance="a",pool="batch"}', values: 0+3x30 }
    alert_rule_test:
      - { eval_time: 4m, alertname: LittlepoolWorkersFailing, exp_alerts: [] }
      - eval_time: 15m
        alertname: LittlepoolWorkersFailing
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db }
            exp_annotations: { summary: "Pool db on a cannot start workers." }
