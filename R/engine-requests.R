# What the chains ask of R: computed variables, weights for candidates, and users' draws.

# A computed variable's gaps, given one chain's current values: as `numbers` for
# the chain, and as cells to be `kept` if the variable is a column.
compute_request <- function(plan, number, request, cells) {
  variable <- plan$variables[[number]]
  current <- function(input, drawn, computed) {
    values <- if (input$role == "impute") decode(drawn, input$codec) else computed[[request$chain]]
    fill_cells(input$column, input$gaps, values)
  }
  inputs <- plan$variables[variable$inputs]
  columns <- rlang::set_names(
    Map(current, inputs, request$inputs, cells[variable$inputs]),
    variable_names(inputs)
  )
  result <- evaluate(variable, c(columns, variable$fixed), plan$rows, request$seed)
  rows <- plan$origin[variable$gaps]
  if (variable$role == "control") {
    return(list(numbers = list(control_numbers(take_rows(result, variable$gaps), variable, rows))))
  }
  values <- gap_cells(result, variable)
  numbers <- encode(values, variable$codec)
  if (variable$role == "term" || is.na(variable$unused)) {
    known <- if (is.character(values)) !is.na(values) else Reduce(`&`, lapply(numbers, is.finite))
    check_finite(variable, rows[!known])
  }
  list(numbers = numbers, kept = if (variable$role == "derive") values)
}

# The imputed columns whose values are needed to weigh a step's candidates.
restriction_inputs <- function(variable, variables) {
  controls <- unlist(lapply(variables[c(variable$follow_ups, variable$bounded)], `[[`, "controls"))
  imputed_inputs(c(controls, variable$bounded), variables)
}

# A function that computes any variable for a request's candidates, given its imputed `inputs`.
candidate_values <- function(plan, request, inputs) {
  number <- plan$steps[[request$index]]$target
  rows <- as.integer(request$details[[1]]) + 1L
  rows <- rep.int(rows, length(request$details[[2]]) %/% length(rows))
  imputed <- function(input) {
    variable <- plan$variables[[input]]
    if (input == number) {
      return(dress(decode(request$details[[2]], variable$codec), variable$column))
    }
    places <- match(rows, variable$gaps)
    open <- which(!is.na(places))
    # What has the target in its condition is about to be drawn again.
    drawn <- request$inputs[[match(input, inputs)]]
    values <- if (number %in% variable$sources) NA else drawn[places[open]]
    fill_cells(take_rows(variable$column, rows), open, decode(as.double(values), variable$codec))
  }
  function(place) recompute(place, plan$variables, rows, imputed)
}

# The analysis model's computed terms for each candidate, which may lie outside their domains.
evaluate_request <- function(plan, request) {
  asked <- plan$steps[[request$index]]$analysis$asked
  compute <- candidate_values(plan, request, imputed_inputs(asked, plan$variables))
  numbers <- function(k) encode(suppressWarnings(compute(k)), plan$variables[[k]]$codec)
  unlist(lapply(asked, numbers), recursive = FALSE, use.names = FALSE)
}

# How well each candidate for a step's target agrees with the rest of its row.
weigh_request <- function(plan, request) {
  variables <- plan$variables
  target <- variables[[plan$steps[[request$index]]$target]]
  rows <- as.integer(request$details[[1]]) + 1L
  inputs <- restriction_inputs(target, variables)
  drawn <- replace(vector("list", length(variables)), inputs, request$inputs)
  control <- candidate_values(plan, request, inputs)
  earlier <- step_targets(plan$steps)[seq_len(request$index)]
  weights <- c(
    lapply(variables[target$follow_ups], follow_up_weights, variables, rows, control),
    lapply(target$bounded, function(k) {
      bound_weights(variables[[k]], variables, rows, control, if (k %in% earlier) drawn[[k]])
    })
  )
  Reduce(`*`, weights)
}

# A condition that is still undecided may yet go either way.
follow_up_weights <- function(variable, variables, rows, control) {
  when <- variable$controls$when
  holds <- condition_values(control(when), variables[[when]])
  weights <- ifelse(holds, variable$odds$inside[rows], variable$odds$outside[rows])
  replace(weights, is.na(holds), 1)
}

# A value that will stay must lie within the new bounds. One that will be drawn
# again needs only to have somewhere to go.
bound_weights <- function(variable, variables, rows, control, drawn) {
  given <- function(argument, absent) {
    place <- variable$controls[[argument]]
    values <- if (!is.null(place)) control_numbers(control(place), variables[[place]])
    rep_len(replace(values %||% NA, is.na(values %||% NA), absent), length(rows))
  }
  low <- given("lower", -Inf)
  high <- given("upper", Inf)
  seen <- replace(variable$numbers[[1]], variable$unfitted, NA)
  values <- if (isTRUE(variable$obeys)) seen else seen * NA
  values[variable$gaps] <- if (length(drawn)) drawn else NA
  room <- low <= high
  if (donates(variable$rule$method) && !moves_values(variable$rule$method)) {
    donors <- sort(seen)
    room <- findInterval(high, donors) > findInterval(low, donors, left.open = TRUE)
  }
  values <- values[rows]
  fits <- ifelse(is.na(values), room | !rows %in% variable$gaps, values >= low & values <= high)
  as.double(fits | given("when", 1) == 0)
}

step_variables <- function(step, plan) {
  unique(unlist(lapply(plan$terms[step$terms], `[[`, "variables"))) %||% integer()
}

# The values that a user's function draws.
draw_request <- function(plan, request) {
  step <- plan$steps[[request$index]]
  target <- plan$variables[[step$target]]
  observed <- as.integer(request$details[[1]]) + 1L
  recipients <- as.integer(request$details[[2]]) + 1L
  columns <- current_predictors(plan$variables[step_variables(step, plan)], request$inputs)
  frame <- function(rows) vctrs::new_data_frame(lapply(columns, take_rows, rows), n = length(rows))
  offered <- list(
    weights = plan$weights[observed] %||% rep(1, length(observed)),
    lower = request$details[[3]],
    upper = request$details[[4]],
    .visit = list(
      rows = plan$rows,
      observed = observed,
      new = recipients,
      starting = length(columns) < length(step_variables(step, plan))
    )
  )
  offered <- offered[setdiff(
    intersect(names(offered), names(formals(step$method$fun))),
    names(step$method$arguments)
  )]
  call <- function(...) {
    step$method$fun(take_rows(target$column, observed), frame(observed), frame(recipients), ...)
  }
  values <- withCallingHandlers(
    with_seed(request$seed, do.call(call, c(offered, step$method$arguments), quote = TRUE)),
    error = function(error) {
      refuse("expression", "Your function failed on {.var {target$name}}.", parent = error)
    }
  )
  check_drawn(values, target, length(recipients))
}

# Those that the starting fill has yet to reach are left out.
current_predictors <- function(variables, drawn) {
  widths <- lengths(lapply(variables, `[[`, "numbers"))
  current <- function(variable, drawn) {
    numbers <- unlist(drawn)
    unfilled <- anyNA(numbers) && !isTRUE(variable$closes)
    if (length(numbers) == length(variable$gaps) * length(drawn) && !unfilled) {
      offsets <- (seq_along(drawn) - 1) * NROW(variable$column)
      cells <- variable$gaps + rep(offsets, each = length(variable$gaps))
      fill_cells(variable$column, cells, decode(numbers, variable$codec))
    }
  }
  columns <- Map(current, variables, split(drawn, rep(seq_along(variables), widths)))
  Filter(Negate(is.null), rlang::set_names(columns, variable_names(variables)))
}

check_drawn <- function(values, variable, rows) {
  cells <- if (NROW(values) == rows) conform(values, variable$column)
  numbers <- if (!is.null(cells)) encode(cells, variable$codec)[[1]]
  if (is.null(numbers) || !all(is.finite(numbers))) {
    refuse(
      "expression",
      c(
        "Your function must give {rows} value{?s} for {.var {variable$name}}, one for each row.",
        x = "It gave {.obj_type_friendly {values}} of length {NROW(values)}.",
        i = "Each must be finite, and of the column's type or among its categories."
      )
    )
  }
  numbers
}
