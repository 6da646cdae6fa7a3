# Bias and coverage of every method, by simulation.
#
#   Rscript tools/validation/simulate.R [runs] [pattern]
#
# `pattern` picks designs by method and name. A result that is near or past a
# limit is rerun at five times the runs, the first runs among them. At the usual
# 2,000 runs, the designs' rows in tools/validation/results.md are rewritten, and
# without a pattern its published results too.

library(lacuna)
options(cli.progress_show_after = Inf)
source("tools/validation/parts.R")
source("tools/validation/designs-default.R")
source("tools/validation/designs-rules.R")
source("tools/validation/designs-other.R")
source("tools/validation/designs-joint.R")
source("tools/validation/designs-weights.R")
source("tools/validation/designs-delta.R")
source("tools/validation/designs-clusters.R")
source("tools/validation/designs-analysis.R")
source("tools/validation/designs-mice.R")
source("tools/validation/published.R")
designs <- unname(c(
  default_designs,
  rule_designs,
  joint_designs,
  weight_designs,
  delta_designs,
  analysis_designs,
  cluster_designs,
  other_designs
))
designs <- unlist(lapply(designs, with_mice), recursive = FALSE)

arguments <- commandArgs(trailingOnly = TRUE)
runs <- as.integer(c(arguments, 2000)[1])
pattern <- c(arguments[-1], "")[1]
limits <- list(bias = 0.15, coverage = c(0.93, 0.97))

completed <- function(design, data, seed) {
  rules <- if (rlang::is_bare_list(design$rules)) design$rules else list(design$rules)
  imp <- rlang::inject(design$run(data, !!!rules, m = 20, seed = seed, threads = 1))
  if (inherits(imp, "lacuna_mids")) complete(imp, "all") else mice::complete(imp, "all")
}

one_run <- function(run, design) {
  set.seed(run)
  data <- design$hide(design$make())
  table <- if (is.null(design$run)) {
    tidy(design$analyse(data), conf.int = TRUE)
  } else {
    fits <- lapply(completed(design, data, run), design$analyse)
    summary(pool(fits, dfcom = fits[[1]]$df), conf.int = TRUE)
  }
  as.matrix(table[
    match(names(design$truth), table$term),
    c("estimate", "std.error", "conf.low", "conf.high")
  ])
}

simulate <- function(design, runs) {
  results <- parallel::mclapply(
    runs,
    one_run,
    design,
    mc.cores = getOption("mc.cores", parallel::detectCores())
  )
  stopifnot(vapply(results, is.matrix, NA))
  results
}

summarise <- function(results, design) {
  part <- function(k) {
    do.call(rbind, lapply(results, function(x) x[, k] - if (k == 2) 0 else design$truth))
  }
  spread <- apply(part(1), 2, sd)
  data.frame(
    method = design$method,
    design = design$name,
    term = names(design$truth),
    runs = length(results),
    bias = colMeans(part(1)) / spread,
    se_ratio = sqrt(colMeans(part(2)^2)) / spread,
    coverage = colMeans(part(3) <= 0 & part(4) >= 0),
    width = colMeans(part(4) - part(3)),
    judged = design$judged
  )
}

# `margin` is in Monte Carlo standard errors.
within_limits <- function(table, margin = 0) {
  error <- margin / sqrt(table$runs)
  abs(table$bias) < limits$bias - error &
    table$coverage >= limits$coverage[1] + 0.22 * error &
    table$coverage <= limits$coverage[2] - 0.22 * error
}

study <- function(design) {
  design$truth <- if (is.function(design$truth)) design$truth() else design$truth
  results <- simulate(design, seq_len(runs * (design$share %||% 1)))
  borderline <- !all(within_limits(summarise(results, design), margin = 1))
  if (runs >= 2000 && borderline && design$judged) {
    results <- c(results, simulate(design, runs + seq_len(4 * runs)))
  }
  table <- summarise(results, design)
  writeLines(table_rows(table))
  table
}

table_rows <- function(table) {
  sprintf(
    "| %s | %s | %s | %d | %.3f | %.2f | %.1f | %.3g | %s |",
    table$method,
    table$design,
    table$term,
    table$runs,
    table$bias,
    table$se_ratio,
    100 * table$coverage,
    table$width,
    ifelse(
      within_limits(table),
      "yes",
      ifelse(table$judged, "**no**", "no")
    )
  )
}

page <- "tools/validation/results.md"

# New rows replace those of the same method and design. All stand in the designs' order.
record <- function(rows) {
  key <- function(rows) sub("^(\\|[^|]*\\|[^|]*\\|).*", "\\1", rows)
  keys <- vapply(designs, function(x) sprintf("| %s | %s |", x$method, x$name), "")
  old <- readLines(page)
  rows <- c(old[!key(old) %in% key(rows)], rows)
  rows <- rows[order(match(key(rows), keys), na.last = NA)]
  writeLines(c(old[seq_len(grep("^\\| method \\|", old) + 1)], rows), page)
}

# Where the reference data are absent, the section stays as it is.
record_published <- function(lines = published_lines()) {
  old <- readLines(page)
  ends <- match(c("## Published results", "## Simulations"), old)
  if (!is.null(lines)) {
    writeLines(c(old[seq_len(ends[1] - 1)], lines, "", old[ends[2]:length(old)]), page)
  }
}

run_design <- function(design) {
  table <- study(design)
  if (runs == 2000) {
    record(table_rows(table))
  }
  table
}

if (runs == 2000 && pattern == "") {
  record_published()
}
chosen <- Filter(function(x) grepl(pattern, paste(x$method, x$name)), designs)
table <- do.call(rbind, lapply(chosen, run_design))
passed <- within_limits(table)[table$judged]
cat(sum(passed), "of", length(passed), "results are within the limits.\n")
quit(status = as.integer(!all(passed)))
