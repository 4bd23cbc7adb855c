numaprofd(8)

# NAME

numaprofd - record NUMA memory profiles for numaprof

# SYNOPSIS

*numaprofd* [*--socket* _path_] [*--config* _file_]

*numaprofd* *--check-config* [*--config* _file_]

# DESCRIPTION

*numaprofd* samples the memory accesses of processes and streams them to
*numaprof*(1). As a root service it lets each user profile their own processes,
whatever *kernel.perf_event_paranoid* is. It also remembers where every process
made its large mappings, so that a later attach can name them.

It runs in the foreground and logs to standard error. To run it under systemd:

	systemctl enable --now numaprofd

Where no service answers, *numaprof* starts a private *numaprofd* with its own
rights.

# OPTIONS

*--socket* _path_
	Listen on _path_, which appears once the service is ready. Without this it
	takes the socket that systemd passes, or else makes
	_/run/numaprof/numaprofd.sock_. Clients take the path from
	*NUMAPROF_SOCKET*.

*--config* _file_
	Read the settings from _file_.

*--check-config*
	Read the settings, name the first bad line, and exit.

*--client-fd* _n_
	Be a private daemon: serve the connected socket _n_, and exit.

*--version*, *--help*
	Print the version, or the options.

# SETTINGS

Each line is _name_ *=* _value_, and *#* starts a comment. A change takes a
restart. The defaults are in parentheses.

*max_clients* (4096), *max_clients_per_user* (1024)
	Connections. A recording takes one.

*idle_client_seconds* (60)
	How long a connection may last without starting a recording.

*max_request_bytes* (4096)
	The size of one request.

*max_processes* (65536), *max_processes_per_user* (16384)
	Processes that recordings follow at one time.

*max_frequency_hz* (5000)
	Samples a second on each CPU. Every busy CPU is sampled at the highest rate
	that any recording asks for.

*buffer_mib* (1024), *buffer_mib_per_user* (256), *buffer_mib_per_recording* (32)
	Records that wait for slow recordings. Past these limits they are dropped,
	and counted as lost.

*remember_mappings* (yes)
	Whether to keep the call stacks of anonymous mappings from 1 MiB, for every
	process.

# SIGNALS

On *SIGTERM* or *SIGINT* it ends each recording with a complete profile, waits up
to five seconds for the clients to read them, and exits.

# EXIT STATUS

0 after such a signal, 1 for a failure, 2 for wrong usage.

# FILES

_/etc/numaprof/numaprofd.conf_
	The settings. With a prefix other than _/usr_, it is below that prefix;
	*--help* shows where.

# SEE ALSO

*numaprof*(1), *systemd.exec*(5)
