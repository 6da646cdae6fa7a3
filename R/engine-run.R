# Rust returns a failure as a value, and it is raised here.
from_rust <- function(result) {
  if (is.list(result) && !is.null(result[["failed"]])) {
    refuse(
      "internal",
      c(
        "lacuna failed internally: {result$failed}.",
        i = "Your data are unchanged. Please report this to the maintainers."
      )
    )
  }
  result
}

# The result of work that Rust does in the background. Leaving this frame stops it.
await_task <- function(task) {
  task <- from_rust(task)
  on.exit(.Call(wrap__task_stop, task))
  repeat {
    result <- from_rust(.Call(wrap__task_poll, task, 0.05))
    if (!is.null(result)) {
      return(result)
    }
    Sys.sleep(0)
  }
}

default_threads <- function() {
  cores <- .Call(wrap__available_cores)
  limit <- tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_"))
  checking <- nzchar(Sys.getenv("_R_CHECK_PACKAGE_NAME_")) || !limit %in% c("", "false")
  if (checking) min(cores, 2L) else cores
}

# Four chains decide when to stop, however few are wanted.
chains_run <- function(spec) if (spec$most_sweeps > 0) union(spec$chains, 1:4) else spec$chains

# Polls the chains, computes what they ask for, and gathers what they return, as
# `run_plan()` describes. Leaving this frame, by an error or an interrupt too, stops them.
run_chains <- function(plan, spec, show_progress) {
  run <- watching <- NULL
  wanted <- seq_along(spec$chains)
  spec$chains <- chains_run(spec)
  on.exit(if (!is.null(run)) .Call(wrap__run_stop, run))
  run <- from_rust(.Call(wrap__run_start, spec))
  cells <- rep(list(vector("list", length(spec$chains))), length(plan$variables))
  chains <- vector("list", length(spec$chains))
  targets <- step_targets(plan$steps)
  repeat {
    message <- from_rust(.Call(wrap__run_poll, run, 0.05))
    body <- message$body
    if (message$kind == "request") {
      answer <- answer_request(plan, body, cells)
      from_rust(.Call(wrap__run_reply, run, body$chain, answer$numbers))
      if (!is.null(answer$kept)) {
        cells[[plan$computed[body$index]]][[body$chain]] <- answer$kept
      }
    } else if (message$kind == "imputation") {
      for (k in seq_along(targets)) {
        cells[[targets[k]]][[body$chain]] <- final_cells(
          body$values[[k]],
          plan$variables[[targets[k]]]
        )
      }
      chains[[body$chain]] <- body[names(body) != "values"]
    } else if (message$kind == "watching") {
      watching <- body
    } else if (message$kind == "bounds") {
      refuse_bounds(plan$variables[[targets[body$step]]], plan$origin[body$row], body$limits)
    } else if (message$kind == "done") {
      cells <- lapply(cells[seq_along(plan$data)], `[`, wanted)
      monitor <- new_monitor(watching, chains, plan)
      return(gather_run(cells, chains[wanted], plan, spec, monitor))
    }
    # R looks for an interrupt only every so many steps, or when it sleeps.
    Sys.sleep(0)
    show_progress(message$progress)
  }
}

answer_request <- function(plan, request, cells) {
  switch(
    request$task,
    compute = compute_request(plan, plan$computed[request$index], request, cells),
    weigh = list(numbers = list(weigh_request(plan, request))),
    evaluate = list(numbers = evaluate_request(plan, request)),
    draw = list(numbers = list(draw_request(plan, request)))
  )
}

final_cells <- function(numbers, variable) {
  scale <- variable$codec$scale
  if (!is.null(scale)) {
    most <- if (variable$codec$type == "integer") .Machine$integer.max else .Machine$double.xmax
    values <- suppressWarnings(from_scale(numbers[!is.na(numbers)], scale))
    if (!isTRUE(all(abs(values) <= most))) {
      refuse(
        "transform",
        c(
          "A draw of {.var {variable$name}} has no value that the column can hold.",
          i = "Give {.arg lower} and {.arg upper} within the range of its transformation."
        )
      )
    }
  }
  decode(numbers, variable$codec)
}

gather_run <- function(cells, chains, plan, spec, monitor) {
  sweeps <- if (plan$one_pass) 0L else dim(monitor$values)[2]
  trace <- function(statistic) {
    sizes <- c(length(plan$steps), max(sweeps, 1L), length(chains))
    array(as.double(unlist(lapply(chains, `[[`, statistic))), sizes)
  }
  reported <- function(field) unlist(lapply(chains, function(chain) chain$events[[field]]))
  list(
    chains = spec$chains[seq_along(chains)],
    cells = cells,
    sweeps = spec$swept + sweeps,
    monitors = list(monitor),
    means = trace("means"),
    variances = trace("variances"),
    events = event_table(spec$owner[reported("column")], reported("cause"), reported("size")),
    models = if (spec$keep_models) kept_models(plan, spec, chains),
    joint = joint_traces(plan, spec, chains)
  )
}
