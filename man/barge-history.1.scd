barge-history(1)

# NAME

barge-history - list the recent runs, and why any of them failed

# SYNOPSIS

*barge history* *--repo* _LOCATION_ [*--only* _COMMAND_] [*--last* _N_]

# DESCRIPTION

Each run of *backup*, *sync*, *expire*, *verify*, *drill* and *repair* leaves a record in the
repository. *barge history* lists those runs, oldest first:

```
barge history --repo /srv/backups/main
```

[[ *Result*
:< *Meaning*
|  ok
:  The work was done, with or without warnings.
|  FAILED
:  The run ended with an error, such as a server that could not be reached, or it was interrupted. A backup that a default restore does not use is also listed so, although it exits 0.
|  DIED
:  The run never recorded its end. This counts as a failure.
|  running
:  The run is alive, on this host or on another.

A killed run is listed as DIED at once on its own host. Other hosts know after five minutes
without a sign of life. A run of more than an hour gives its signs less often, and is missed after
two minutes and a twentieth of its time, or three hours and two minutes at most.

These runs are not listed:

- a run with a wrong option, with a server that does not belong to the repository, or that finds the
  lock held
- a dry run
- a run that cannot write to the repository, or that reads it with *--as-of*. The run's own result
  does not change. Use *--notify* to hear of a repository that is down.

A *sync* is recorded in both repositories, and *sync --follow* ends one run and begins the next after its first
round, and whenever it begins or ceases to fail. Each such end is notified. The expiry that follows a
backup is part of that backup's run.

A repository keeps the last 200 runs of each command, for up to a year. The last result of each
command stays however old it is. A store that only appends keeps all records, and barge reads only
the newest 200 of each command.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository: a local directory, a remote directory, or a bucket. See *barge-init*(1). A
	write-only key is enough.

*--as-of* _TIME_
	Read a versioned bucket as it was at _TIME_. See *barge*(1). A run that had recorded no end by
	then is listed as running.

*--only* _COMMAND_
	List only the runs of this command.

*--last* _N_
	List only the newest _N_ runs.

See *barge*(1) for the options that every command takes.

# JSON

_runs_ has an object for each run, oldest first. A field whose value is unknown is left out.

_command_, _host_
	What ran, and where.

_ok_, _state_
	The state is *ok*, *failed*, *died* or *running*. _ok_ is true only for the first.

_started_, _finished_, _seconds_
	The times are those of the run's host. A run without an end has no _finished_, and its _seconds_
	reach to its last sign of life.

_error_
	After a failure, an object whose _message_ gives the reason.

_files_, _bytes_, _bytes\_stored_, _bytes\_freed_, _warning\_count_
	What the run has read, added to the repository and removed from it, and how often it has warned.

_id_
	The backup that was made, or that a drill restored.

_recovery\_seconds_
	How long a drill took to restore and recover the cluster, without its checks.

_from_, _to_
	The other repository of a sync.

_damaged_
	True if the record is damaged. The command, the start and the state are still known.

# SEE ALSO

*barge*(1), *barge-check*(1), *barge-status*(1), _docs/guide/monitoring.md_
