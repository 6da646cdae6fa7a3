# A trial for `by_reference()`: its outcome and design in every visit of every patient.

is_long_trial <- function(rule) is_method(rule$method, "reference") && !is.null(rule$trial$id)

trial_grid <- function(rule, data) {
  plan_visits(place_rows(
    visit_column(rule$trial$id, data, "id"),
    visit_column(rule$trial$time, data, "time")
  ))
}

add_absent_visits <- function(data, rules) {
  for (rule in Filter(is_long_trial, rules)) {
    grid <- trial_grid(rule, data)
    outcomes <- working_names(data)[rule_columns(rule, named_columns(data))]
    columns <- spread_columns(blank_columns(data, working_names(data)), grid, outcomes)
    data <- with_cells(data, columns, which(is.na(grid$row)))
  }
  data
}

# The rows of long data are not independent, so the defaults would not suit its other columns.
leave_beside_trial <- function(ruling) {
  rule <- Find(is_long_trial, ruling)
  if (is.null(rule)) {
    ruling
  } else {
    replace(ruling, lengths(ruling) == 0, list(list(role = "leave", label = rule$label)))
  }
}

check_trial_rows <- function(plan) {
  if (
    any(vapply(plan$steps, `[[`, "", "model") == "reference") &&
      !is.null(c(plan$groups, plan$weights))
  ) {
    refuse("rule", "{.fn by_reference} cannot take groups, weights, new rows or cells to redraw.")
  }
}

trial_steps <- function(rule, targets, book) {
  if (length(targets) == 0) {
    return(list())
  }
  data <- plain_frame(variable_columns(book$variables[seq_along(book$names)]))
  own <- rule_columns(rule, frame_columns(data))
  layout <- if (is_long_trial(rule)) long_trial(rule, data, own) else wide_trial(data, own)
  trial <- new_trial(rule, layout, data)
  step <- function(target) {
    book$variables[[target]]$partners <- targets
    step <- new_step(target, list(numbers = integer()), book)
    step$method[c("trial", "cells")] <- list(trial, as.integer(layout$cells[[match(target, own)]]))
    c(
      step,
      list(
        reads = which(
          book$names %in% c(names_used(rule$predictors), book$names[setdiff(own, targets)])
        )
      )
    )
  }
  lapply(targets, step)
}

# A layout has the outcome `y` by visit and patient, each cell's `row` of the data, for each outcome
# column its rows' `cells`, and what `expands` a design for those rows into the model's.
long_trial <- function(rule, data, own) {
  if (length(own) > 1) {
    refuse("rule", "With {.arg id} and {.arg time}, {.fn by_reference} takes one outcome.")
  }
  grid <- trial_grid(rule, data)
  y <- as.double(bare(blank_columns(data, names(data)[own])[[1]]))[grid$row]
  list(
    y = matrix(y, length(grid$times)),
    row = grid$row,
    cells = list(grid$cell),
    grid = grid,
    expand = identity
  )
}

wide_trial <- function(data, own) {
  columns <- blank_columns(data, names(data)[own])[names(data)[own]]
  odd <- names(columns)[vapply(columns, column_kind, "") != "number"]
  if (length(odd)) {
    refuse("rule", "{.fn by_reference} takes numbers, which {.var {odd}} {?is/are} not.")
  }
  y <- do.call(rbind, lapply(columns, function(x) as.double(bare(x))))
  expand <- function(x) {
    all <- do.call(cbind, lapply(seq_along(own), function(visit) x * c(row(y) == visit)))
    `colnames<-`(all, paste(colnames(x), "for", rep(names(columns), each = ncol(x))))
  }
  list(y = y, row = c(col(y)), cells = split(seq_along(y), row(y)), expand = expand)
}

new_trial <- function(rule, layout, data) {
  assumptions <- patient_assumptions(rule, layout, data)
  designs <- trial_designs(
    rule,
    layout,
    data,
    needs_arm = !all(assumptions %in% c("mar", "last_mean"))
  )
  seen <- !is.na(layout$y)
  summary <- column_summaries(list(c(layout$y)))
  scale <- if (summary$spread > 0) summary$spread else 1
  pairs <- min(tcrossprod(seen))
  trial <- list(
    y = c(layout$y - summary$mean) / scale,
    centre = summary$mean,
    scale = scale,
    assumptions = assumptions,
    # Few patients for a pair of visits leave the covariance without a proper posterior.
    ridge = if (pairs < 2 * nrow(seen) + ncol(designs$x) / nrow(seen) + 5) 1 else 1e-6
  )
  c(trial, orthonormal(designs, c(seen)))
}

patient_assumptions <- function(rule, layout, data) {
  known <- c(
    mar = "mar",
    j2r = "jump",
    cr = "copy_reference",
    cir = "copy_increments",
    lmcf = "last_mean"
  )
  given <- withCallingHandlers(
    rlang::eval_tidy(rule$trial$assumption, frame_columns(data)),
    error = function(error) {
      refuse(
        "argument",
        "Cannot compute {.arg assumption}. Put its name in quotes.",
        parent = error
      )
    }
  )
  given <- if (length(given) %in% c(1, nrow(data))) {
    tolower(rep_len(as.character(given), nrow(data)))
  } else {
    "?"
  }
  given <- matrix(ifelse(given %in% names(known), known[given], given)[layout$row], nrow(layout$y))
  each <- given[cbind(max.col(t(!is.na(given)), "first"), seq_len(ncol(given)))]
  # A patient who stayed to the end needs none.
  each[is.na(each) & !is.na(layout$y[nrow(given), ])] <- "mar"
  if (!all(each %in% known) || any(given != each[col(given)], na.rm = TRUE)) {
    refuse(
      "argument",
      "{.arg assumption} must be {.or {.val {unname(known)}}}, and one for each patient."
    )
  }
  each
}

# The design `x`, and as it would be in the `reference` arm.
trial_designs <- function(rule, layout, data, needs_arm) {
  formula <- rlang::new_formula(
    NULL,
    rlang::quo_get_expr(rule$predictors),
    rlang::quo_get_env(rule$predictors)
  )
  outcomes <- names(data)[rule_columns(rule, frame_columns(data))]
  if (any(c(".", outcomes) %in% all.vars(formula))) {
    refuse(
      "formula",
      "Name the predictors of {.code {rule$label}}, without {.code .} or the outcome."
    )
  }
  columns <- blank_columns(data, all.vars(formula))
  columns <- if (is.null(layout$grid)) {
    lapply(columns, take_rows, layout$row)
  } else {
    spread_columns(columns, layout$grid, NULL)
  }
  frame <- frame_of(stats::terms(formula), columns, length(layout$row), "formula")
  check_intercept(frame)
  where <- function(cell) {
    if (is.null(layout$grid)) {
      paste("in row", layout$row[cell])
    } else {
      paste("for", cell_name(layout$grid, cell))
    }
  }
  check_known(
    frame,
    where,
    "Predictors must be complete. In a randomised trial, a baseline gap can be given the mean."
  )
  x <- frame_matrix(frame)
  matrix_columns(x)
  other <- x
  if (needs_arm || !is.null(rule$trial$reference)) {
    terms <- attr(frame, "terms")
    moved <- model.frame(
      terms,
      in_reference_arm(rule, columns),
      xlev = stats::.getXlevels(terms, frame)
    )
    other <- stats::model.matrix(terms, moved, attr(x, "contrasts"))
  }
  list(x = layout$expand(x), reference = layout$expand(other))
}

in_reference_arm <- function(rule, columns) {
  arm <- if (!is.null(rule$trial$arm)) {
    as.character(rlang::quo_get_expr(without_tilde(rule$trial$arm)))
  }
  if (length(arm) != 1 || !arm %in% names(columns)) {
    refuse(
      "argument",
      "{.arg arm} must name a column that is among the predictors of {.code {rule$label}}."
    )
  }
  column <- columns[[arm]]
  codec <- learn_codec(column, integer(), TRUE)
  labels <- shown_labels(column, codec)
  wanted <- as.character(rule$trial$reference)
  class <- codec$classes[labels %in% wanted | codec$labels %in% wanted]
  if (length(class) != 1) {
    refuse("argument", "{.arg reference} must be one of the arms: {.or {.val {labels}}}.")
  }
  replace(
    columns,
    arm,
    list(take_rows(column, rep(match(class, encode(column, codec)[[1]]), length(column))))
  )
}

# Both designs in a basis that is orthonormal in the `seen` cells, which must determine every mean.
orthonormal <- function(designs, seen) {
  observed <- qr(designs$x[seen, , drop = FALSE])
  kept <- observed$pivot[seq_len(observed$rank)]
  whole <- qr(do.call(rbind, designs))
  if (whole$rank > observed$rank || observed$rank >= sum(seen)) {
    unknown <- colnames(designs$x)[setdiff(whole$pivot[seq_len(whole$rank)], kept)]
    what <- if (length(unknown)) say("{.var {unknown}}") else "the model"
    refuse(
      "formula",
      c(
        "The observed outcomes are too few to estimate {what}.",
        i = "Drop the term, or the visit at which an arm or a category has no patient left."
      )
    )
  }
  inverse <- backsolve(
    qr.R(observed)[seq_along(kept), seq_along(kept), drop = FALSE],
    diag(length(kept))
  )
  lapply(designs, function(x) x[, kept, drop = FALSE] %*% inverse)
}
