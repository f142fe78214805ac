libmpiwhy_a_SOURCES += \
	debugger-shim/anomaly/attribution.c debugger-shim/anomaly/attribution.h \
	debugger-shim/anomaly/awaited_ranks.c debugger-shim/anomaly/awaited_ranks.h \
	debugger-shim/anomaly/detector.c debugger-shim/anomaly/detector.h \
	debugger-shim/anomaly/long_intervals.c debugger-shim/anomaly/long_intervals.h \
	debugger-shim/anomaly/outliers.c debugger-shim/anomaly/outliers.h
