# Raise this when a field of a stored result changes its meaning.
imputed_format <- 1L

new_imputed <- function(plan, spec, run, call) {
  shown <- shown_gaps(plan)
  columns <- plan$variables[seq_along(plan$data)]
  data <- shown_data(plan)
  names <- variable_names(columns)
  each <- function(values) rlang::set_names(rep_len(values, length(names)), names)
  m <- dim(run$means)[3]
  imp <- Map(cell_table, columns, run$cells, shown, list(attr(data, "row.names")), m)
  run$events <- largest_events(run$events)
  events <- run_events(plan, run)
  result <- new_mids(data, imp, gap_matrix(shown, names, nrow(data)), call)
  computed <- plan$computed[plan$computed <= length(names)]
  formulas <- each(model_formulas(plan))
  unfilled <- names %in% plan$setup$hidden & result$nmis == 0
  own <- list(
    nmis = each(vapply(columns, count_missing, 0L, plan$view$base)),
    method = each(replace(method_names(plan), unfilled, "")),
    predictorMatrix = predictor_matrix(plan),
    visitSequence = names[c(step_targets(plan$steps), computed)],
    formulas = formulas,
    calltype = ifelse(vapply(formulas, is_dot_formula, NA), "pred", "formula"),
    ignore = if (plan$frozen == 0) plan$setup$ignore %||% result$ignore else result$ignore,
    seed = spec$seed,
    iteration = if (plan$one_pass) 1L else as.integer(max(run$sweeps)),
    lastSeedValue = with_seed(spec$seed, globalenv()[[".Random.seed"]]),
    chainMean = trace_array(plan, run$means),
    chainVar = trace_array(plan, run$variances),
    loggedEvents = logged_events(events),
    one_pass = plan$one_pass,
    events = events,
    codes = plan$codes,
    models = run$models,
    joint = run$joint,
    deltas = delta_table(plan, run$cells),
    monitors = run$monitors,
    setup = stored_setup(plan),
    state = list(
      events = run$events,
      sweeps = run$sweeps,
      chains = if (!identical(run$chains, seq_len(m))) run$chains,
      cells = if (!is.null(plan$view)) run$cells
    )
  )
  result[names(own)] <- own
  if (mice_can_continue(plan)) result else guard_chains(result)
}

# All of mice's fields, in its order, and then lacuna's own, as they are for
# imputations of which only the cells are known.
new_mids <- function(data, imp, where, call) {
  names <- colnames(where)
  each <- function(values) rlang::set_names(rep_len(values, length(names)), names)
  result <- list(
    data = data,
    imp = each(imp),
    m = length(imp[[1]]),
    where = where,
    blocks = each(as.list(names)),
    call = call,
    nmis = each(vapply(imp, nrow, 0L)),
    method = each(""),
    predictorMatrix = matrix(0, length(names), length(names), dimnames = list(names, names)),
    visitSequence = names,
    formulas = each(list(NULL)),
    calltype = each("formula"),
    post = each(""),
    blots = each(list(list())),
    ignore = logical(nrow(data)),
    seed = NA_integer_,
    iteration = 0L,
    lastSeedValue = NULL,
    chainMean = NULL,
    chainVar = NULL,
    loggedEvents = NULL,
    version = package_version(unname(getNamespaceVersion("lacuna"))),
    date = Sys.Date(),
    format = imputed_format,
    one_pass = FALSE,
    events = new_table(column = character(), cause = character(), note = character()),
    codes = NULL,
    models = NULL,
    joint = NULL,
    deltas = NULL,
    monitors = NULL,
    setup = NULL,
    state = NULL
  )
  structure(result, class = c("lacuna_mids", "mids"))
}

check_imputed <- function(x, arg = rlang::caller_arg(x)) {
  if (!inherits(x, "lacuna_mids")) {
    refuse(
      "argument",
      c(
        "{.arg {arg}} must be a result of {.fn impute}, not {.obj_type_friendly {x}}.",
        i = if (inherits(x, "mids")) {
          "It is mice's kind of result. Convert it with {.fn as_imputed}."
        }
      )
    )
  }
}
