# Runs a plan, group by group if it has groups. `starts` are cells to go on from. With `remote`, it
# is run on workers: see `engine-workers.R`.
#
# A run has its `chains`' numbers; `cells`, for each column the bare values of its gaps in each
# chain; `means` and `variances` of the draws by step, sweep and chain; the sampler's `events`; each
# group's number of `sweeps` and its `monitors`; any kept `models`; and the traces of `joint`
# models.
run_plan <- function(plan, spec, starts = NULL, remote = NULL) {
  bar <- cli::cli_progress_bar("Imputing", total = 1000, auto_terminate = FALSE)
  show <- function(share) cli::cli_progress_update(set = floor(1000 * share), id = bar)
  runs <- if (is.null(remote)) {
    run_groups(plan, spec, starts, show)
  } else {
    run_on_workers(plan, spec, starts, remote, show)
  }
  join_groups(runs, plan)
}

# A run for each group.
run_groups <- function(plan, spec, starts, show) {
  if (is.null(plan$groups)) {
    return(list(run_chains(plan, with_rows(spec, plan, starts), show)))
  }
  groups <- plan$groups$rows
  done <- cumsum(c(0, lengths(groups)))
  plan_of <- group_planner(plan)
  places <- lapply(plan$variables[seq_along(starts)], function(x) {
    by_group(seq_along(x$gaps), x$gaps, plan)
  })
  one <- function(k) {
    part <- plan_of(k)
    own <- function(cells, places) lapply(cells, `[`, places[[k]])
    spec <- with_rows(spec, part, if (!is.null(starts)) Map(own, starts, places))
    spec$group <- k
    spec[c("sweeps", "swept")] <- lapply(spec[c("sweeps", "swept")], function(x) {
      x[min(k, length(x))]
    })
    run_chains(part, spec, function(share) show((done[k] + share * part$rows) / plan$rows))
  }
  lapply(seq_along(groups), one)
}

join_groups <- function(runs, plan) {
  if (is.null(plan$groups)) {
    return(runs[[1]])
  }
  gap_groups <- lapply(plan$variables[seq_along(plan$data)], function(x) plan$groups$of[x$gaps])
  column_cells <- function(j) {
    back <- order(order(gap_groups[[j]]))
    chain_cells <- function(...) c(...)[back]
    do.call(Map, c(chain_cells, lapply(runs, function(run) run$cells[[j]])))
  }
  counts <- lapply(gap_groups[step_targets(plan$steps)], tabulate, length(runs))
  sizes <- lapply(seq_along(runs), function(k) vapply(counts, `[[`, 0, k))
  models <- Map(
    function(run, label) {
      if (!is.null(run$models)) vctrs::vec_cbind(group = label, run$models)
    },
    runs,
    plan$groups$label
  )
  labelled <- function(run, label) c(run$monitors[[1]], group = label)
  in_group <- function(run, label) lapply(run$joint, c, group = label)
  c(
    list(chains = runs[[1]]$chains, cells = lapply(seq_along(gap_groups), column_cells)),
    list(
      sweeps = vapply(runs, `[[`, 0, "sweeps"),
      monitors = unname(Map(labelled, runs, plan$groups$label))
    ),
    join_traces(runs, sizes),
    list(
      events = bind_tables(lapply(runs, `[[`, "events")),
      models = if (!is.null(runs[[1]]$models)) bind_tables(models),
      joint = merge_traces(unlist(Map(in_group, runs, plan$groups$label), recursive = FALSE))
    )
  )
}

# The mean and the variance of all groups' draws together. A group that has stopped keeps its last.
join_traces <- function(runs, sizes) {
  longest <- max(vapply(runs, function(run) dim(run$means)[2], 0L))
  padded <- function(x) x[, pmin(seq_len(longest), dim(x)[2]), , drop = FALSE]
  runs <- lapply(runs, function(run) lapply(run[c("means", "variances")], padded))
  total <- function(part) {
    Reduce(`+`, Map(function(run, n) replace(part(run, n), is.na(part(run, n)), 0), runs, sizes))
  }
  count <- total(function(run, n) n + 0 * run$means)
  means <- total(function(run, n) n * run$means) / count
  squares <- total(function(run, n) (n - 1) * run$variances) +
    total(function(run, n) n * (run$means - means)^2)
  list(means = means, variances = squares / (count - 1))
}
