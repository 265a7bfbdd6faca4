"""Draw where each rank's time went.

usage: python plot_run.py PROFILES PICTURE.png
"""

import sys

import rtau
from matplotlib import pyplot

LARGEST = 8

profiles, picture = sys.argv[1:]
timers = rtau.load(profiles).timers
main_threads = timers[(timers["thread"] == 0) & (timers["metric"] == timers["metric"].iloc[0])]
# Functions of two files can share a name, and the legend would leave out one that starts with an underscore.
files = main_threads["file"].fillna("").str.replace(r".*/", "", regex=True)
labelled = main_threads.assign(function=" " + main_threads["name"] + "  " + files)
seconds = labelled.pivot_table(index="rank", columns="function", values="exclusive", aggfunc="sum", fill_value=0)
seconds = seconds[seconds.sum().sort_values(ascending=False).index]
chart = seconds.iloc[:, :LARGEST].assign(others=seconds.iloc[:, LARGEST:].sum(axis="columns"))
chart.plot.barh(stacked=True).set_xlabel("seconds")
pyplot.legend(loc="upper left", bbox_to_anchor=(1, 1))
pyplot.savefig(picture, bbox_inches="tight")
