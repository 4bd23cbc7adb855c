numaprof(1)

# NAME

numaprof - find memory on the wrong NUMA node

# SYNOPSIS

*numaprof tune* [_OPTION_...] *--* _COMMAND_ [_ARGUMENT_...]++
*numaprof run* *--plan* _FILE_ *--* _COMMAND_ [_ARGUMENT_...]++
*numaprof apply* [_OPTION_...] _PID_++
*numaprof record* [_OPTION_...] *--* _COMMAND_ [_ARGUMENT_...]++
*numaprof attach* [_OPTION_...] _PID_++
*numaprof report* [_FILE_...] [_VIEW_] [_OPTION_...]++
*numaprof plan* | *annotate* | *view* | *top* | *diff* | *import* | *export* | *dump* | *doctor* ...

# DESCRIPTION

numaprof samples a program's loads and stores, and tells which array is on the wrong node, which
line placed it, which line pays for it, and what to change. Build the program with *-g* to get
lines. numaprof works through *numaprofd*(8), and starts a private one where no service answers.

Results go to stdout, and all else to stderr. Each command lists its options with *--help*.

# RECORDING

*record* runs a command, whose output and exit status stay as they are. *attach* profiles a running
process until Ctrl-C or its exit. Both follow new threads and child processes.

*-o*, *--output* _FILE_
	Where the profile goes. Takes %rank%, %pid%, %exe% and %host%.

*-q*, *--quiet*
	No status line and no closing summary.

*-F*, *--frequency* _HZ_
	Samples a second for each running thread.

*--sampler* auto|pebs|ibs|timer
	auto takes the hardware where it delivers, else the timer.

*--event* _NAME_, *--ldlat* _CYCLES_, *--l3-misses-only*
	Another libpfm event; only loads at least this slow; only misses of the L3 cache (IBS).

*--no-agent*
	record: preload nothing into the command. Heap blocks then have a site only where they have a
	mapping of their own.

*-d*, *--duration* _SECONDS_
	Stop recording after this long. The target runs on.

*--delay* _SECONDS_
	record: keep no samples of this first stretch.

*--max-size* _SIZE_
	Lower the rate so that the profile stays within this size: 1G by default, or "unlimited".

*--exact-first-touches*
	Confirm each first touch even while page faults come fast, at a higher cost.

*--exact-pinning*
	Follow each call that pins a thread, even where that slows all system calls.

*--tree*, *--cgroup* _PATH_
	attach: take the present child processes too; or all your processes in a cgroup.

*--heap-probes*
	attach: name new heap blocks exactly, with uprobes.

# REPORTS

*report* shows a profile, or several merged by source site. Without a file it takes the newest
.nprof file in the folder. The views:

*--summary*, *--advice*
	The verdict on one screen (the default); findings, each with its evidence and a fix.

*--by-alloc-site*, *--by-access-site*, *--by-first-touch*
	The lines that allocate, use and place memory.

*--by-field*
	The fields that the cost falls on, in each array of structs.

*--by-thread*, *--by-region*, *--by-cache-line*, *--by-rank*
	Threads; regions marked through numaprof.h; lines that several nodes write; merged files.

*--matrix*, *--pinning*, *--timeline*, *--parts*
	Node against node; affinity and policy; the run over time; who uses which part of an array.

*--what-if*
	The remote share, the busiest node and the modelled gain under other placements.

Each opens with where the CPU time went. Text ranks rows by memory cost, and JSON by cost.
Its options:

*--format* text|json|csv, *--sort* _FIELD_, *--limit* _N_, *--site* _REGEX_
	The form of the output, its order, and which rows it has.

*--fail-if* _CONDITION_
	Exit with status 1 if it holds, such as 'remote>10%'.

*--html* _FILE_
	Write one self-contained web page.

*--baseline* _FILE_, *--source-map* _OLD_=_NEW_, *--no-sources*
	For the web page: a profile to compare with; where sources are now; leave them out.

These also apply to *annotate*, *view*, *diff* and *export*:

*--thread* _ID_,...|_REGEX_, *--time* _FROM_:_TO_, *--module* _REGEX_, *--function* _REGEX_
	Count only these threads, seconds, or accesses by this code.

*--keep-wrappers*, *--skip-frames* _REGEX_, *--stacks*
	A function that allocates for its callers is passed over, so that each
	array is a site. These options make it one site; pass over more functions;
	and split sites by call path.

*--hbm-nodes* _LIST_|none
	Which nodes without CPUs are HBM.

*--emulate-nodes* _N_, *--topology* _FILE.xml_
	Predict the placement on a larger machine.

*--ranks-per-node* _N_
	In a prediction, bind _N_ ranks with all their threads to each NUMA node.

# FIXING WITHOUT THE SOURCE

A plan is a text file that says where a program's arrays and threads belong. Only these commands,
and *record --plan*, change a program's memory.

*tune* [*--runs* _N_] [*--check* _COMMAND_] [*--budget* _SECONDS_] [*-o* _FILE_] [*--format* text|json] [*--html* _FILE_] *--* _COMMAND_...
	Profile a command, run it many times with and without each fix, print the speed-ups with their
	intervals, and write the best plan. The check is a shell command that reads a run's output, and
	must succeed and print the same each time. Ctrl-C and the budget keep the results so far.

*plan* [_PROFILE_...] *-o* _FILE_ [*--emulate-nodes* _N_]
	Turn the findings into a plan.

*run* *--plan* _FILE_ *--* _COMMAND_...
	Run a command under a plan, with no daemon and no privilege. *record* takes *--plan* too.

*apply* _PID_ [*--plan* _FILE_] [*--dry-run*] [*--undo*] [*--duration* _SECONDS_] [*--rate* _N_]
	Sample a running process, and move its pages to the nodes that use them, at up to _N_ MiB a
	second. *--dry-run* only shows the moves, and *--undo* reverses the last ones.

# OTHER COMMANDS

*annotate* [*--asm*] [*--file* _REGEX_] [*--context* _N_] [*--all-lines*] [_FILE_...]
	Source, or disassembly under its source, with counters beside each line.

*view* [*--port* _PORT_] [_FILE_...]
	Serve the web page on loopback, behind a token in the printed URL.

*top* [*--interval* _SECONDS_] [_PID_]
	A live view of your processes, their threads and their allocation sites.

*diff* _BEFORE_ _AFTER_
	Compare two profiles or jobs site by site, by remote share, load on the busiest node and memory cost,
	and tell change from sampling noise.

*import* _PERF_DATA_ [*-o* _FILE_]
	Turn a capture of *perf mem* or *perf c2c* into a profile.

*export* *--format* pprof|callgrind|folded|perfetto|nprof [*--metric* _NAME_] [*--anonymize*] [_FILE_...]
	Write a profile for another tool, or without host, user, command line and folders.

*dump* [*--catalog*] _FILE_
	Print a profile's raw records.

*doctor* [*--self-test*] [*--measure*]
	Check the machine. The self-test profiles a workload of known placement. *--measure* times
	each pair of nodes, and keeps the figures in $XDG_STATE_HOME/numaprof for later recordings.

# ENVIRONMENT

*NUMAPROF_SOCKET*
	The service's socket, or "private" to start a private daemon in any case.

# EXIT STATUS

0 for success, also on a cut profile; 1 for a failure; 2 for wrong usage. *record* and *run* return
their command's status.

# EXAMPLES

```
numaprof tune -- ./app && numaprof run --plan app.plan -- ./app
numaprof record -- ./app && numaprof report --advice
numaprof attach 4121 --duration 10 && numaprof report --by-alloc-site
mpirun numaprof record -o 'run-%rank%.nprof' -- ./app && numaprof report run-*.nprof
```

# SEE ALSO

*numaprofd*(8), *numactl*(8), *perf-mem*(1), and the manual in /usr/share/doc/numaprof
