barge-run(1)

# NAME

barge-run - back up, sync, expire, verify and drill, as a profile says

# SYNOPSIS

*barge run* *--profile* _NAME_ [_OPTION_]...

# DESCRIPTION

*barge run* does all the regular work for one profile of *barge.conf*(5). Run it from cron, or
enable the timer, which also starts the profile's receiver:

```
systemctl enable --now barge@main.timer
```

It runs these commands, one after the other:

[< *Command*
:< *When*
|  *backup*
:  Always. A good backup also expires old backups, if the profile has retention rules.
|  *sync*
:  If the profile has a second repository.
|  *expire* on the second repository
:  If the backup and the sync have succeeded, and *[*_NAME_*:second]* has retention rules.
|  *verify*
:  If the last verification is older than *--verify-every*.
|  *drill*
:  If the last drill has failed, or is older than *--drill-every*. A repository of plain directories has no drills.
|  *verify* on the second repository
:  If its last verification is older than its own *verify-every*.

A command that fails does not stop the later commands. Each command reads its own options from the
profile, leaves its own record for *barge history*, and sends its own notification. Of the options
that every command takes, *barge run* therefore accepts only *--config*, *--profile*, *--quiet*,
*--verbose* and *--json* on its command line.

With a write-only key, put *quick = yes* and *drill-every = off* into the profile. The timer starts no run
while the previous run lasts, so give a verification that takes over a day a *sample* or a timer of its own.

The exit code is 1 if a command has failed, and otherwise 3 if a command has warned.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository. Only the profile or *BARGE_REPO* can name it.

*--verify-every* _DURATION_, *--drill-every* _DURATION_
	How often to verify and to drill, or *off*. The default is 7d. A task is due up to 12 hours early,
	so that it does not slip by a day. With *sample* in the profile, each run reads the next sample
	until the whole repository is verified.

*--notify* _URL_, *--notify-always*, *--on-failure* _COMMAND_, *--log* _FILE_
	As in *barge*(1), and only from the profile. *barge run* itself reports only a command that was killed.

*-n*, *--dry-run*
	Print the commands that are due, and run none.

See *barge*(1) for the options that every command takes.

# JSON

_tasks_ has _command_, _profile_ and _exit\_code_ for each command that was run.

# EXAMPLES

```
barge run --profile main
barge run --profile main --dry-run
```

# SEE ALSO

*barge*(1), *barge.conf*(5), *barge-history*(1), *barge-check*(1)
