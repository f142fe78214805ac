bin_PROGRAMS += mpiwhy
mpiwhy_LDADD = $(SHIM_LIBS)
mpiwhy_SOURCES = \
	debugger-shim/cli/commands.c \
	debugger-shim/cli/complete.c debugger-shim/cli/complete.h \
	debugger-shim/cli/exec_commands.c debugger-shim/cli/exec_commands.h \
	debugger-shim/cli/help.c debugger-shim/cli/help.h \
	debugger-shim/cli/main.c \
	debugger-shim/cli/out_of_memory.c debugger-shim/cli/out_of_memory.h \
	debugger-shim/cli/options.c debugger-shim/cli/options.h \
	debugger-shim/cli/remote_option_parser.c debugger-shim/cli/remote_option_parser.h \
	debugger-shim/cli/args.c debugger-shim/cli/args.h \
	debugger-shim/cli/suggest.c debugger-shim/cli/suggest.h \
	debugger-shim/cli/target.c debugger-shim/cli/target.h
dist_man_MANS += man/mpiwhy.1

# bash-completion loads a command's completion from the file of that name.
bashcompletiondir = $(datadir)/bash-completion/completions
bashcompletion_DATA = completions/mpiwhy completions/mpiwhy-run
$(bashcompletion_DATA): debugger-shim/cli/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(srcdir)/debugger-shim/cli/completion.bash >$@
EXTRA_DIST += debugger-shim/cli/completion.bash
CLEANFILES += $(bashcompletion_DATA)
