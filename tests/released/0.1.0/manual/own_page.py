from functools import partial
from pathlib import Path

from experiments.report.figures import Chart
from experiments.report.page import Page, Section, write_page
from experiments.workers import InProcess


def draw_delays(delays_s, figure):
    figure.subplots().hist(delays_s)


section = Section("Delays", [Chart("delays", partial(draw_delays, [12, 40, 45]), "Delay per trip.")])
write_page(Page("Title", "Subtitle", "The finding.", [section]), Path(), InProcess())
