# Run with `promtool test rules`.
rule_files:
  - ../deploy/alerts.yml
  - ../deploy/replicas.yml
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

  - name: replicas fall when fewer would hold the wanted workers
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 20x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 20x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 20x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 20x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: 20x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="c",pool="db"}', values: 20x10 }
      - { series: 'littlepool_max_workers{job="api",instance="c",pool="db"}', values: 50x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]

  - name: an idle service keeps one replica
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 0x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 0x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 0x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 0x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]

  - name: replicas rise with the wanted workers
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 70x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 70x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="maximum"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]

  - name: a backlog at most doubles the replicas
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 9000x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 9000x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="maximum"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 4 }]

  - name: replicas rise at the CPU limit with the load that they cannot serve
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 512x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="a",pool="db"}', values: 8x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="a",pool="db"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 512x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="b",pool="db"}', values: 8x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="b",pool="db"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 4 }]

  - name: replicas rise at the CPU limit when clients wait their turn
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 512x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="a",pool="db"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 512x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="b",pool="db"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]

  - name: one replica at its CPU limit is not outweighed by the others
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 512x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="a",pool="db"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 2x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 2x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 512x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]

  - name: replicas hold when any finds a dependency saturated, also while it probes
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 12x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 12x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="downstream"}', values: 1x8 0 0 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 400x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="maximum"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="c",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="c",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="c",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="c",pool="db"}', values: 8x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="c",pool="db"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]

  - name: replicas hold when a dependency has hung
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 400x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="stalled"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 400x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="stalled"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]
