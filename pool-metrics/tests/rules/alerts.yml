# Run with `promtool test rules`.
rule_files:
  - ../../deploy/alerts.yml
evaluation_interval: 30s
tests:
  - name: a finding that lasts fires through a pause, and a brief one or a batch pool's does not
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_finding{instance="a",pool="db",cause="downstream"}', values: 1x25 0 0 1x2 }
      - { series: 'littlepool_finding{instance="a",pool="db",cause="cpu"}', values: 0x23 1x6 }
      - { series: 'littlepool_finding{instance="a",pool="db",cause="maximum"}', values: 0x19 1 1 0x8 }
      - { series: 'littlepool_alerts_enabled{instance="a",pool="batch"}', values: 0x30 }
      - { series: 'littlepool_finding{instance="a",pool="batch",cause="cpu"}', values: 1x30 }
    alert_rule_test:
      - { eval_time: 4m, alertname: LittlepoolAtLimit, exp_alerts: [] }
      - eval_time: 15m
        alertname: LittlepoolAtLimit
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, cause: downstream }
            exp_annotations:
              summary: "Pool db on a is at a limit: downstream."
              description: 'The live page says why, and what to change.'

  - name: the kinds of a finding are named with their places, even if it moves between them
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_finding{instance="a",pool="db",cause="late"}', values: 1x30 }
      - { series: 'littlepool_kind_finding{instance="a",pool="db",kind="load_user",cause="late"}', values: 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 }
      - { series: 'littlepool_kind_finding{instance="a",pool="db",kind="a\"b",cause="late"}', values: 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 }
      - { series: 'littlepool_kind_finding{instance="a",pool="db",kind="render",cause="cpu"}', values: 1x30 }
      - { series: 'littlepool_kind_info{instance="a",pool="db",kind="load_user",location="src/db.rs:41"}', values: 1x30 }
      - { series: 'littlepool_kind_info{instance="a",pool="db",kind="load_user",location="src/db.rs:40"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 9m, alertname: LittlepoolTargetMissed, exp_alerts: [] }
      - eval_time: 15m
        alertname: LittlepoolTargetMissed
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, cause: late }
            exp_annotations:
              summary: "Pool db on a is missing its wait target."
              description: 'Kind a"b. Kind load_user (src/db.rs:41). The live page says why, and what to change.'

  - name: the lanes of a finding are named
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_finding{instance="a",pool="db",cause="lane_limit"}', values: 1x30 }
      - { series: 'littlepool_lane_finding{instance="a",pool="db",lane="reports",cause="lane_limit"}', values: 1x30 }
      - { series: 'littlepool_finding{instance="a",pool="db",cause="shedding"}', values: 1x30 }
      - { series: 'littlepool_lane_finding{instance="a",pool="db",lane="crawler",cause="shedding"}', values: 1x30 }
    alert_rule_test:
      - eval_time: 15m
        alertname: LittlepoolLaneBacklog
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, cause: lane_limit }
            exp_annotations:
              summary: "Pool db on a has a backlog at a lane's own limits."
              description: 'Lane reports. The live page says why, and what to change.'
      - eval_time: 15m
        alertname: LittlepoolShedding
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, cause: shedding }
            exp_annotations:
              summary: "Pool db on a is rejecting or cancelling tasks."
              description: 'Lane crawler. The live page says why, and what to change.'

  - name: each other cause fires its own alert
    interval: 30s
    input_series:
      - { series: 'littlepool_alerts_enabled{instance="a",pool="db"}', values: 1x30 }
      - { series: 'littlepool_finding{instance="a",pool="db",cause="stuck"}', values: 1x30 }
      - { series: 'littlepool_finding{instance="a",pool="db",cause="start_failure"}', values: 1x30 }
      - { series: 'littlepool_finding{instance="a",pool="db",cause="panics"}', values: 1x30 }
      - { series: 'littlepool_finding{instance="a",pool="db",cause="shut_down"}', values: 1x30 }
    alert_rule_test:
      - eval_time: 15m
        alertname: LittlepoolStuckTasks
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, cause: stuck }
            exp_annotations:
              summary: "Pool db on a has stuck tasks."
              description: 'The live page says why, and what to change.'
      - eval_time: 15m
        alertname: LittlepoolWorkersFailing
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, cause: start_failure }
            exp_annotations:
              summary: "Pool db on a cannot start workers."
              description: 'The live page says why, and what to change.'
      - eval_time: 15m
        alertname: LittlepoolPanics
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, cause: panics }
            exp_annotations:
              summary: "Pool db on a has tasks that keep panicking."
              description: 'The live page says why, and what to change.'
      - eval_time: 15m
        alertname: LittlepoolShutDown
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, pool: db, cause: shut_down }
            exp_annotations:
              summary: "Pool db on a is shut down, but its process goes on."
              description: 'The live page says why, and what to change.'
