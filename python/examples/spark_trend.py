"""Prints, as CSV, one tool's time in each trace of a dataset.

usage: python spark_trend.py DATASET LABEL TOOL
"""

import csv
import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

STATES = ["wall", "compute", "ready", "io"]


def main(dataset: str, label: str, tool: str) -> None:
    # spark-submit chooses the master; plain Python gets local mode.
    spark = SparkSession.builder.appName("etl-analyze trend").getOrCreate()
    times = spark.read.option("pathGlobFilter", "process_times.parquet").parquet(dataset)
    trend = (
        times.where(F.lower("process") == tool.lower())
        .groupBy(label, "trace_id")
        .agg(F.count("*").alias("count"), *[(F.sum(f"{state}_ns") / 1e6).alias(f"{state}_ms") for state in STATES])
        .orderBy(label, "trace_id")
    )
    csv.writer(sys.stdout, lineterminator="\n").writerows([trend.columns, *trend.collect()])
    spark.stop()


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
