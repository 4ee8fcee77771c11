# Alert rules for the metrics of `barge status --prometheus`. The ages are the defaults of
# `barge check`, which are a day longer for a second repository. See docs/guide/monitoring.md.
groups:
  - name: barge
    rules:
      - alert: BargeMetricsStale
        expr: time() - barge_status_timestamp_seconds > 15 * 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The metrics of {{ $labels.repo }} are old"
          description: "The repository is down, or the job that runs barge status has stopped."

      - alert: BargeMetricsMissing
        expr: max_over_time(barge_restorable[1d]) unless barge_restorable
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The metrics of {{ $labels.repo }} have disappeared"
          description: "The repository or its exporter is down. This alert ends after a day."

      # Only `barge status --all` has this metric.
      - alert: BargeUnreadable
        expr: barge_readable == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The repository of the profile {{ $labels.profile }} cannot be read"
          description: "barge status gives the reason."

      - alert: BargeNotRestorable
        expr: barge_restorable == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.repo }} cannot be restored"
          description: "barge status gives the reason."

      - alert: BargeBackupFailed
        expr: barge_backup_failed == 1
        labels: {severity: critical}
        annotations:
          summary: "The last backup into {{ $labels.repo }} has failed"
          description: "barge history gives the reason."

      - alert: BargeBackupTooOld
        expr: >-
          time() - barge_last_backup_timestamp_seconds > (26 + 24 * barge_second_repository) * 3600
        labels: {severity: critical}
        annotations:
          summary: "The newest backup in {{ $labels.repo }} is {{ $value | humanizeDuration }} old"
          description: "Check the schedule, and look at barge history."

      # The age is taken when the metrics were read, so that their own age does not count.
      - alert: BargeWalBehind
        expr: >-
          barge_status_timestamp_seconds - barge_wal_caught_up_timestamp_seconds
          > clamp_min(26 * 3600 * barge_second_repository, 5 * 60)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The WAL in {{ $labels.repo }} is {{ $value | humanizeDuration }} behind"
          description: "The receiver is dead or cannot keep up. Look at its log."

      - alert: BargeReceiverNotStreaming
        expr: barge_receiver_streaming == 0 unless barge_second_repository == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The receiver of {{ $labels.repo }} is not streaming"
          description: "Look at its log."

      - alert: BargeReceiverNeverCaughtUp
        expr: barge_receiver_streaming unless barge_wal_caught_up_timestamp_seconds
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: "The receiver of {{ $labels.repo }} has never caught up"
          description: "Look at its log."

      # These two cover what no other rule names, such as pages that fail their checksums.
      - alert: BargeCheckCritical
        expr: barge_check_state == 2
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "barge check is critical for {{ $labels.repo }}"
          description: "barge check gives the reason."

      - alert: BargeCheckWarning
        expr: barge_check_state == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "barge check warns of {{ $labels.repo }}"
          description: "barge check gives the reason."

      - alert: BargeWalGap
        expr: barge_wal_open_gaps > 0
        labels: {severity: critical}
        annotations:
          summary: "The WAL in {{ $labels.repo }} has a gap"
          description: "Take a backup now."

      - alert: BargeDamage
        expr: barge_damaged_backups + barge_damaged_objects > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.repo }} is damaged"
          description: "Take a backup, and run barge repair."

      - alert: BargeNeedsRepair
        expr: barge_repairable_objects > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.repo }} has damage of which nothing is lost yet"
          description: "Run barge repair."

      - alert: BargeDrillFailed
        expr: barge_last_drill_passed == 0
        labels: {severity: critical}
        annotations:
          summary: "The last drill of {{ $labels.repo }} has failed"
          description: "barge status gives the reason."

      - alert: BargeRunFailed
        expr: barge_last_run_ok{command!="backup"} == 0
        labels: {severity: warning}
        annotations:
          summary: "The last {{ $labels.command }} of {{ $labels.repo }} has failed"
          description: "barge history gives the reason."

      - alert: BargeVerificationTooOld
        expr: time() - barge_last_verify_timestamp_seconds > 8 * 86400
        labels: {severity: warning}
        annotations:
          summary: "Nothing in {{ $labels.repo }} has been verified for {{ $value | humanizeDuration }}"
          description: "Run barge verify."

      - alert: BargeNeverVerified
        expr: barge_backups > 0 unless barge_last_verify_timestamp_seconds
        for: 8d
        labels: {severity: warning}
        annotations:
          summary: "Nothing in {{ $labels.repo }} has ever been verified"
          description: "Run barge verify."

      - alert: BargeDiskFilling
        expr: predict_linear(barge_free_bytes[1d], 3 * 86400) < 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.repo }} will be full within three days"
          description: "Keep less, or make more room."
