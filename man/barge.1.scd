barge(1)

# NAME

barge - parallel backup tool and archiver for database directories

# SYNOPSIS

*barge* _COMMAND_ [_OPTION_]... [_PATH_]...

# DESCRIPTION

barge backs up PostgreSQL clusters, archives their WAL and restores them to any point in time. These
commands make a repository, take a backup and restore a copy:

```
barge init --repo /srv/backups/main
barge backup --repo /srv/backups/main
barge restore --repo /srv/backups/main -D /srv/copy
```

For point-in-time recovery, also archive the WAL: see *barge-wal*(1).

barge also archives directories of very many small files at the speed of the disk: see
*barge-create*(1). The archive is a standard _.tar.zst_, which *tar*(1) can unpack too.

barge preserves content, holes, modes, owners, modification times in nanoseconds, symlinks, hard
links, extended attributes, ACLs, FIFOs, devices and empty directories. File names are treated as
bytes, so they may be in any encoding.

_docs/glossary.md_ defines the terms in these pages, such as receiver, spool, branch and generation.
The _docs_ directory is installed with barge's documentation.

# COMMANDS

*create*
	Write an archive. See *barge-create*(1).

*extract*
	Unpack an archive or a backup. See *barge-extract*(1).

*list*
	Print what an archive, a repository or a backup holds. See *barge-list*(1).

*verify*
	Check an archive or a repository for damage. See *barge-verify*(1).

*copy*
	Copy a directory, locally or over SSH. See *barge-copy*(1).

*init*
	Make a repository for backups and WAL. See *barge-init*(1).

*backup*
	Make a backup in a repository. See *barge-backup*(1).

*export*
	Write a backup as one archive. See *barge-export*(1).

*restore*
	Restore a cluster to any point in time. See *barge-restore*(1).

*status*, *check*
	Show the state of a repository, or test it for a monitoring system. See *barge-status*(1) and
	*barge-check*(1).

*run*
	Do all the regular work for a profile. See *barge-run*(1).

*history*
	List the recent runs, and why any of them failed. See *barge-history*(1).

*report*
	Write a web page about the state of the backups. See *barge-report*(1).

*du*
	Show which databases and schemas take the space. See *barge-du*(1).

*expire*, *pin*, *unpin*
	Remove old backups and WAL, or keep a backup from expiring. See *barge-expire*(1) and
	*barge-pin*(1).

*sync*
	Bring a second repository up to date. See *barge-sync*(1).

*repair*
	Make a damaged repository whole. See *barge-repair*(1).

*drill*
	Rehearse a restore. See *barge-drill*(1).

*dump*
	Dump a database, a schema or a table as it was in the past. See *barge-dump*(1).

*open*
	Start a throwaway server directly on a backup. See *barge-open*(1).

*key*
	Make a write-only key, or change a repository's key. See *barge-key*(1).

*wal*
	Archive, fetch and inspect WAL. See *barge-wal*(1).

*serve*
	Act as the remote end of an SSH connection. See *barge-serve*(1).

*-c*, *-x*
	Accept the flags of fast-archiver. See *fast-archiver*(1).

# OPTIONS

Every command takes these options.

*-j*, *--jobs* _N_
	Compress, decompress and write on _N_ threads, from 1 to 128. The default is one thread for each
	core, up to 32, within the processor quota and the memory of a container. _N_ does not change the
	bytes of an archive.

*--max-memory* _SIZE_
	Size all buffers and caches on this host so that barge fits in about _SIZE_, which is at least
	32 MiB. barge then runs fewer jobs if it must, reads less far ahead and uses *$TMPDIR* sooner. The
	result is the same. _SIZE_ is not a hard limit. Some buffers have a least size, and a WAL segment,
	a mount's table of names and the changes that guide a backup are in memory whatever _SIZE_ is. With
	segments of 16 MiB, a backup may therefore take 60 MiB under any lower limit.

	The default is 20 MiB, and 20 MiB for each of at least two jobs. A mount, another host and a
	backlog of WAL each add up to 100 MiB to that. In a container or a unit with a memory limit, the
	default is at most half of the limit.

*--max-rate* _RATE_
	Transfer at most this much file content per second, counted before compression. Examples are
	*50MiB*, *1.5G* and *200kB/s*. K, M, G and T, alone or followed by iB, are powers of 1024.
	Followed by B, they are powers of 1000.

*-q*, *--quiet*
	Print only warnings and errors.

*-v*, *--verbose*
	Name each entry, show every warning, and always print the summary.

*--json*
	Print the result as one JSON object, even after a failure.

*--config* _FILE_, *--profile* _NAME_
	Read further options from _FILE_, and from its section _NAME_. See *barge.conf*(5).

*--key-file* _FILE_
	The key of an encrypted repository. An unencrypted repository refuses this option. A full key
	must be private: its mode must be 0600 or stricter, or 0640 if root owns the file. _FILE_ may be
	a pipe.

*--key-command* _COMMAND_
	Take the key from the output of this shell command, in place of *--key-file*. That is how to reach
	a vault or a KMS. The command gets no input, and must exit 0 within two minutes. It runs whenever
	barge opens the repository, so once for each *wal push*. A restored server that fetches WAL itself
	has the command in its *restore\_command*, so the command must not contain a secret.

*-h*, *--help*
	Print the options and some examples. In a command that connects to PostgreSQL, *-h* is the host.

*--version*
	Print the version. Give this option in place of a command.

# OTHER HOSTS

The directories of *copy* and the files of *-o* and *-i* may be on a remote host. Write
*user@host:path* or *ssh://user@host:port/path*. The user and the port are optional. A relative path
starts in the home directory. The path never reaches a shell, so it needs no extra quoting, and
wildcards do not work. Put ./ before a local name that contains a colon.

barge must be installed on the remote host. If *ssh* _host_ works without a prompt, barge can
connect too. barge refuses any host key that ssh would refuse.

A repository may also be *sftp://user@host:port/path*, which needs only an SFTP server on the remote
host. A path that starts with */~/* is in the home directory. The SSH options apply.

# SSH OPTIONS

*--ssh* _KIND_
	The SSH client to use. *openssh* runs *ssh*. *builtin* uses libssh2, with the host, port, user,
	keys, agent, algorithms and known hosts that *ssh -G* shows.

	The default, *auto*, prefers *builtin*. It uses *openssh* for ProxyJump, ControlPath,
	certificates, passphrases and unknown host keys. With libssh2 1.10, it also uses *openssh* if
	any of the keys is an RSA key, and for servers that offer only AEAD ciphers. The agent is never
	forwarded.

*--ssh-config* _FILE_
	Use _FILE_ in place of _~/.ssh/config_.

*--identity* _FILE_
	Offer the private key in _FILE_ first, and none of the agent's other keys. barge asks the agent only
	if _FILE_ has a passphrase or holds a public key.

*--known-hosts* _FILE_
	Use _FILE_ in place of _~/.ssh/known\_hosts_.

*--connections* _N_
	Spread the data over _N_ connections, from 1 to 16. A single connection is limited by the cipher
	speed of one core. When it sends to an OpenSSH server, it is also limited to 2 MiB per round
	trip. All connections must reach the same machine. They do not go through a ControlMaster.

	The default is one connection. On SFTP it is one, and up to three more for large uploads.

*--remote-command* _COMMAND_
	The shell command to run on the remote host in place of *barge*, such as *sudo -u postgres
	barge*. barge appends the word *serve*.

*--timeout* _TIME_
	Give up on a host that has been silent for this long, such as *90s* or *5m*. The default is 60
	seconds. A host that is merely busy does not time out. A request to a bucket or an SFTP server
	that fails for a passing reason is repeated for this long. *check* waits at most 10 seconds for that.

# BUCKETS

A repository may be *s3://*_bucket_*/*_prefix_, *az://*_container_*/*_prefix_ or
*gs://*_bucket_*/*_prefix_. barge takes the first credentials in the cloud's list below that are set
up. It renews the credentials of a role before they lapse. _docs/guide/off-site.md_ lists the rights
that barge needs.

## S3

. *AWS_ACCESS_KEY_ID*, *AWS_SECRET_ACCESS_KEY* and *AWS_SESSION_TOKEN*.
. A web identity: *AWS_WEB_IDENTITY_TOKEN_FILE* and *AWS_ROLE_ARN*. *AWS_ENDPOINT_URL_STS* or
  *AWS_ENDPOINT_URL* names another STS. A profile comes first if it has a *role_arn*, or if the file
  of *--credentials* names it.
. The profile *AWS_PROFILE*, or the default profile, in _~/.aws/credentials_ and _~/.aws/config_.
  *AWS_SHARED_CREDENTIALS_FILE* and *AWS_CONFIG_FILE* name other files. A profile may have keys, a
  *credential_process*, or a *role_arn* with a *source_profile*, a *credential_source* or a
  *web_identity_token_file*. SSO needs a *credential_process*.
. A container's role: *AWS_CONTAINER_CREDENTIALS_RELATIVE_URI* or
  *AWS_CONTAINER_CREDENTIALS_FULL_URI*, with *AWS_CONTAINER_AUTHORIZATION_TOKEN* or
  *AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE*.
. An instance's role, by IMDSv2. *AWS_EC2_METADATA_SERVICE_ENDPOINT* moves that service, and
  *AWS_EC2_METADATA_DISABLED=true* turns it off.

## Azure

The account is that of *AZURE_STORAGE_CONNECTION_STRING*. Without that variable, it is
*AZURE_STORAGE_ACCOUNT* or *AZURE_STORAGE_SERVICE_ENDPOINT*.

. The shared access signature or the key in the connection string. Without a connection string,
  *AZURE_STORAGE_SAS_TOKEN* or *AZURE_STORAGE_KEY*.
. A service principal or a workload identity: *AZURE_TENANT_ID* and *AZURE_CLIENT_ID*, with
  *AZURE_CLIENT_SECRET* or *AZURE_FEDERATED_TOKEN_FILE*. *AZURE_AUTHORITY_HOST* names another
  authority.
. A managed identity. *AZURE_CLIENT_ID* chooses among several. barge asks *IDENTITY_ENDPOINT* if it
  is set, and otherwise the metadata service, which *AZURE_POD_IDENTITY_AUTHORITY_HOST* moves.

## Google

. The JSON key of a service account or of a user in the file *GOOGLE_APPLICATION_CREDENTIALS*.
. The file that *gcloud auth application-default login* writes.
. The machine's service account. *GCE_METADATA_HOST* moves the metadata server.

A server without TLS, such as *STORAGE_EMULATOR_HOST*, gets credentials only if
*GOOGLE_APPLICATION_CREDENTIALS* or *GCE_METADATA_HOST* is set.

For Azure and Google, *SSL_CERT_FILE* names the certificate authorities to trust in place of the
system's.

# CLOUD OPTIONS

*--credentials* _FILE_
	Take the variables above from the _NAME_*=*_VALUE_ lines of _FILE_. Variables that the file lacks
	come from the environment, except keys, signatures, *AWS_PROFILE* and
	*GOOGLE_APPLICATION_CREDENTIALS*. barge reads the file again at each renewal, so it cannot be a
	pipe. A restored server that fetches WAL itself gets the file's name in its *restore\_command*.

*--azure-endpoint* _URL_
	The account's blob service, such as *https://myaccount.blob.core.windows.net*.

*--gcs-endpoint* _URL_
	The server for *gs://*. The default is *STORAGE_EMULATOR_HOST*, or Google's server.

*--s3-endpoint* _URL_
	The S3 server. The default is *AWS_ENDPOINT_URL_S3*, *AWS_ENDPOINT_URL*, the profile's
	*endpoint_url*, or Amazon's endpoint. A URL without a scheme uses https.

*--s3-region* _NAME_
	The bucket's region. The default is *AWS_REGION*, *AWS_DEFAULT_REGION*, the profile's *region*,
	or us-east-1. If the server names another region, barge follows it.

*--s3-style* *auto*|*path*|*host*
	Whether requests name the bucket in the path or in the host name. *auto* uses the host name at
	Amazon, unless the bucket's name contains a dot. In all other cases it uses the path.

*--s3-ca-file* _FILE_
	Trust the certificate authorities in _FILE_. The default is *AWS_CA_BUNDLE*, the profile's
	*ca_bundle*, or the system's authorities.

*--s3-storage-class* _CLASS_
	The storage class for objects of 128 KiB and more. Objects must be readable at once, so GLACIER
	and DEEP\_ARCHIVE are refused.

*--s3-kms-key* _KEY_
	Have S3 encrypt each new object with this KMS key, which is an id, an ARN or *alias/*_name_. Give
	the option to every command that writes, as in *barge.conf*(5).

# A BUCKET IN THE PAST

*list*, *verify*, *restore*, *open*, *dump*, *extract*, *export*, *sync*, *history*, *wal get* and
*wal log* take *--as-of* _TIME_. They then read a versioned bucket as it was at that time, by the store's clock, which
may round to seconds. A time in the future is refused. They write nothing to that bucket, so they hold no backup and record no result.
Azure does not tell when an object was deleted, so objects that had expired by then are visible there.

# TIMES

Write a time as *2026-03-01 14:05:09.25*, with a space or a T after the date. You may leave out the
seconds or the whole time of day, and you may add *AM* or *PM*. The date may also be *today*,
*yesterday*, *1 March 2026* or *Mar 1, 2026*. barge also accepts *now*, *15 minutes ago*, the output
of *date*(1), and the start of a line from PostgreSQL's log.

A time zone may follow: *Z*, *+01:00*, *Europe/Berlin* or *CET*. The default is local time. An
ambiguous time is refused. Examples are the hour that repeats when summer time ends, and *CST* if
that is not the local zone.

# OUTPUT

Data goes to standard output, and everything else to standard error. On a terminal, barge shows a
progress bar and a summary. The bar has a percentage only when a whole archive is read from a file,
because only then is the total known. Without a terminal, a successful run prints nothing, so cron
sends mail only when there is trouble. The first 100 warnings are shown.

Control characters and bytes that are not UTF-8 are shown as tar shows them: \\n, \\033.

The object of *--json* goes to standard output. If an archive is written to standard output, the
object goes to standard error. Later releases may add fields, but will not change these:

[[ *Field*
:< *Meaning*
|  command
:  The command's name
|  ok
:  True if the work was done, with or without warnings
|  exit_code
:  The exit status
|  entry_count
:  The number of entries of all kinds
|  files
:  The number of regular files, not counting extra hard links
|  bytes
:  Bytes of file content, not counting holes
|  archive_bytes
:  Bytes of archive read or written
|  bytes_sent
:  Compressed bytes sent between the two ends of a copy, in both directions
|  seconds
:  The time taken
|  warning_count
:  The number of warnings
|  warnings
:  The first 100 warnings
|  error
:  After a failure, an object with _message_ and _hint_

# NOTIFICATIONS

*backup*, *sync*, *expire*, *verify*, *drill* and *repair* take these options. They act after the
work is done and the lock is free. If one of them fails or hangs, barge prints a warning, and the
exit status does not change. A dry run reports nothing.

*--notify* _URL_
	Post the result to _URL_ after a failure, and after the first success of the same command that
	follows a failure. The option may be repeated. barge makes up to three attempts within 10
	seconds, and follows no redirect. *https_proxy* and *SSL_CERT_FILE* apply.

	The body is the object of *--json*, with _host_, _repo_, _started_, _text_, any _profile_, and
	the _to_ of a sync. _text_ is one line in Slack's markup, in which names and messages are code.

	Messages show only the URL's host, and barge overwrites the URL in its command line as it starts.
	To keep it out of a crontab too, use *BARGE_NOTIFY* or *barge.conf*(5).

*--notify-always*
	Post every success too, for a service that raises an alarm when the posts stop.

*--on-failure* _COMMAND_
	After a failure, run this shell command with the same object on its standard input. The shell is
	killed after 20 seconds. Its output is dropped, unless it fails and has written an error.

*--log* _FILE_
	Add one line to _FILE_ for each run, with the time, the result and the amounts or the error.
	*-* means standard error, which suits the journal of systemd. *--quiet* does not hide the line.

A wrong option, a held lock and a server that does not belong to the repository are logged as refused.
They are no failures, so nothing is sent. Anything else that stops a backup, a sync or a drill is a
failure, also if the exit code is 2: an unmounted disk, a wrong key, or a right that was revoked.
An interrupted run is a failure. A run that is killed sends nothing, but *barge check* reports it.

If no repository can record a failure that is posted, barge notes it in a file below
_~/.local/state/barge_, so that the next success on that host is posted too.

# PASSWORDS

If a connection string or a URI on the command line has a password, barge overwrites the password as
soon as it starts, so that *ps* does not show it. barge never puts the password on another command
line. Use _~/.pgpass_ to keep the password out of the shell's history too.

# EXIT STATUS

[[ 0
:< The work is done and durable.
|  1
:  The command failed.
|  2
:  The usage or the configuration is wrong.
|  3
:  The work is done, with warnings. For example, a file changed or vanished, or metadata was lost.
|  4
:  The archive or repository is damaged, is unsafe, or exceeds a limit.
|  5
:  Another run holds the lock.
|  126
:  barge ran out of memory or file descriptors before it read the command.

*wal get* and *check* have exit codes of their own.

*restore*, *extract*, *export* and *sync* put a hold on the backup that they read. A hold is a
temporary pin, which keeps the backup from expiring. If they cannot take or renew the hold,
as in a read-only repository, they say so and
continue. *--quiet* hides that message, and the exit code does not change.

A run that fails or is interrupted releases its hold at once. If the run is killed, or cannot reach
the repository, the hold stays for two hours.

A command that reads a damaged object heals what it can from the object's parity. It then says so,
records the damage for *barge check*, and goes on. The exit code does not change, except that of
*verify*.

# SIGNALS

On SIGINT, SIGTERM or SIGHUP, barge removes what is half written and then ends by that signal. A
shell reports this as 128 plus the signal's number.

Nothing is published or expired after such an interrupt. A command that reads a backup may use the
repository for up to three more seconds, to release its hold on the backup.

# ENVIRONMENT

*BARGE_*<OPTION>
	The value of an option, such as *BARGE_REPO* for *--repo*. See *barge.conf*(5).

*HOME*, *XDG_CONFIG_HOME*, *XDG_STATE_HOME*
	These locate the configuration file, the default spool and the notes of *--notify*. If *HOME*
	is not set, the home directory comes from the user database. For _~/.ssh_, the user database takes precedence over
	*HOME*, as in *ssh*(1).

*NO_COLOR*
	If this is set and not empty, messages have no colour.

*TMPDIR*
	The directory for scratch files. The default is _/var/tmp_. barge needs scratch files only for:

	- the servers of *drill*, *dump* and *open*
	- the WAL that is written during a backup
	- large objects on their way to a remote repository
	- the manifest of *backup -o* and *export*
	- a directory with more than about 120,000 names
	- more than about 4,000 hard links whose other names come later, or lie outside the tree
	- the index of an archive larger than about 15 GiB
	- writing more than about 20,000 directories
	- deleting more than about 10,000 entries in a row

	The counts of names, links and directories are for two jobs, and grow with *--max-memory*.

# LIMITS

Input that exceeds a limit is refused before any memory is allocated for it.

[< *Item*
:[ *Limit*
|  A path or a link's target
:  64 KiB
|  Levels of directories
:  1,024
|  Extended attributes and ACLs of one entry
:  16 MiB
|  A frame of an archive
:  64 MiB
|  A frame in a repository
:  64 MiB
|  A backup's list of packs and index pieces
:  1 GiB
|  One of barge's records in an archive
:  1 MiB
|  An extended header of another tool's tar
:  64 MiB
|  Ranges of data in a sparse file of another tool's tar
:  1,000,000
|  A frame of the protocol
:  1 MiB
|  The window of another tool's zstd
:  2 GiB
|  Files open at once in a fast-archiver stream
:  4,096

If a sparse file has more than 1,000,000 ranges of data, barge stores its remaining holes as zeros.

barge raises its soft limit on file descriptors to the hard limit. It works with as few as 256
descriptors, though more slowly. It needs one more descriptor for each level of directories.

# SEE ALSO

*barge.conf*(5), *ssh*(1), *tar*(1), *zstd*(1), _docs/glossary.md_
