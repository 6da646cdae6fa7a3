# Chains on the workers of a future plan. `remote` has the `data` as they were given, and any number
# of `threads`. A chain depends on nothing but its number, so each worker runs some from their
# start.

# As `run_groups()`.
run_on_workers <- function(plan, spec, starts, remote, show) {
  setup <- stored_setup(plan)
  round <- function(chains, sweeps) {
    own <- replace(spec, c("sweeps", "most_sweeps"), list(sweeps, 0L))
    # Chains that only judge mixing stand apart, so that all else of them can be dropped.
    shares <- c(shares_of(intersect(chains, spec$chains)), shares_of(setdiff(chains, spec$chains)))
    task <- function(chains) {
      list(
        chains = chains,
        starts = if (length(starts)) lapply(starts, `[`, match(chains, spec$chains))
      )
    }
    values <- on_workers(
      "run_share",
      lapply(shares, task),
      list(remote, setup, own),
      setup$rules,
      show
    )
    check_none_lost(values, shares, plan, own)
    do.call(Map, c(function(...) join_shares(list(...), spec$chains), values))
  }
  runs <- round(chains_run(spec), spec$sweeps)
  if (spec$most_sweeps == 0) runs else run_until_mixed(runs, spec, round)
}

run_share <- function(task, remote, setup, spec) {
  plan <- plan_setup(remote$data, restored_setup(setup))
  spec$chains <- task$chains
  spec$threads <- fit_threads(plan, spec, remote$threads %||% future::availableCores())
  run_groups(plan, spec, task$starts, identity)
}

# One group's runs. Those of chains that are not `wanted` give their monitors alone.
join_shares <- function(runs, wanted) {
  run <- Reduce(join_chains, Filter(function(run) run$chains[1] %in% wanted, runs))
  values <- lapply(runs, function(run) run$monitors[[1]]$values)
  sizes <- c(dim(values[[1]])[1:2], sum(lengths(lapply(runs, `[[`, "chains"))))
  run$monitors[[1]]$values <- array(unlist(values), sizes)
  run
}

# A chain's state cannot leave its worker, so it is run anew in each round. Doubling its length
# keeps the waste under that of the last round.
run_until_mixed <- function(runs, spec, round) {
  pilots <- runs
  repeat {
    swept <- vapply(pilots, `[[`, 0, "sweeps")
    needed <- vapply(pilots, stopping_sweep, 0, spec)
    if (all(needed <= swept)) {
      return(if (all(needed == spec$sweeps)) runs else round(chains_run(spec), needed))
    }
    longer <- pmin(pmax(needed, 2 * swept), spec$most_sweeps)
    pilots <- round(1:4, ifelse(needed > swept, longer, needed))
  }
}

stopping_sweep <- function(run, spec) {
  monitor <- run$monitors[[1]]
  sweeps <- as.double(c(run$sweeps, spec$sweeps, spec$most_sweeps))
  from_rust(.Call(wrap__stopping_sweep, monitor$statistics, monitor$values, sweeps))
}

check_none_lost <- function(values, shares, plan, spec) {
  lost <- vapply(values, is_lost, NA)
  if (!any(lost)) {
    return(invisible())
  }
  kept <- values[!lost & vapply(shares, `[`, 0L, 1) %in% spec$chains]
  finished <- if (length(kept)) {
    runs <- do.call(Map, c(function(...) Reduce(join_chains, list(...)), kept))
    new_imputed(plan, spec, join_groups(runs, plan), NULL)
  }
  chains <- unlist(shares[lost])
  advice <- say(
    "Add to it with {.fn impute_more}, or run",
    "{.code chains = {one_line(chains)}, maxit = {finished$iteration}, seed = {spec$seed}}",
    "and combine the two with {.fn as_imputed}."
  )
  refuse_lost(values, say("chain{?s} {as.character(chains)}"), finished, advice)
}
