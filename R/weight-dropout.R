#' @rdname response_weights
#' @export
dropout_weights <- function(
  data,
  formula,
  id,
  time,
  ...,
  per = "observation",
  intermittent = "error",
  design = NULL,
  stabilise = FALSE,
  trim = NULL
) {
  check_unused(...)
  data <- check_data(data)
  by_subject <- check_choice(per, c("observation", "subject")) == "subject"
  long <- long_outcome(data, formula, rlang::enquo(id), rlang::enquo(time))
  grid <- long$grid
  seen <- attended_cells(long, check_choice(intermittent, c("error", "cut")))
  risk <- which(rbind(FALSE, seen[-nrow(seen), , drop = FALSE]))
  frame <- risk_frame(formula, data, long, risk)
  stays <- seen[risk]
  model <- staying_model(frame, stays, function(row) cell_name(grid, risk[row]))
  # What each visit at risk adds to a log probability. A subject's counts their leaving too.
  log_chance <- function(chance) {
    replace(log(chance), !stays, if (by_subject) log1p(-chance[!stays]) else 0)
  }
  summed <- function(parts) sum_over_visits(parts, risk, dim(seen), by_subject)
  chance <- exp(drop(summed(cbind(log_chance(model$chance)))))
  usual <- if (check_flag(stabilise)) {
    summed(cbind(log_chance(stats::ave(+stays, cell_visit(grid, risk)))))
  } else {
    0
  }
  estimated <- list(
    gradient = summed((model$chance - stays) * model$x),
    influence = sum_by(model$scores, cell_subject(grid, risk), ncol(seen)) %*% model$covariance,
    unit = cell_subject(grid, seq_along(seen)),
    grid = grid[c("ids", "times")],
    given = long$names,
    by_subject = by_subject
  )
  design <- sampling_weights(rlang::enquo(design), data, "design")
  factors <- c(seen) * exp(drop(usual)) / chance
  result <- new_weights(factors, chance, trim, design[grid$row], estimated, grid$cell)
  what <- sprintf(
    "Dropout weights per %s for %s, from %s at %s",
    per,
    one_line(formula),
    plural(sum(seen[1, ]), "subject"),
    plural(nrow(seen), "visit")
  )
  finish_weights(result, what, model$table, balance_table(model$x, stays, 1, stays / model$chance))
}

# The `grid`, the `outcome`'s name, where it is `seen` by visit and subject, and the `names` of the
# id and the time.
long_outcome <- function(data, formula, id, time) {
  outcome <- one_line(check_formula(formula, TRUE, "y ~ arm + previous(y)")[[2]])
  place <- if (is.symbol(formula[[2]])) {
    match(as.character(formula[[2]]), working_names(data))
  } else {
    NA
  }
  if (is.na(place)) {
    refuse(
      "formula",
      c(
        "The data have no column {.code {outcome}}.",
        i = "Put the outcome's name alone on the left."
      )
    )
  }
  grid <- plan_visits(place_rows(visit_column(id, data, "id"), visit_column(time, data, "time")))
  if (length(grid$times) < 2) {
    refuse("data", "{.arg time} has one value, so there is no later visit to miss.")
  }
  outcome <- working_names(data)[place]
  seen <- !is.na(bare(blank_columns(data, outcome)[[1]])[grid$row])
  name <- function(quosure) {
    intersect(
      c(all.vars(quosure), as.character(rlang::quo_get_expr(quosure))),
      working_names(data)
    )[1]
  }
  list(
    grid = grid,
    outcome = outcome,
    seen = matrix(seen, length(grid$times)),
    names = c(name(id), name(time))
  )
}

attended_cells <- function(long, intermittent) {
  subjects <- as.character(take_rows(
    long$grid$ids,
    which(colSums(intermittent_cells(long$seen)) > 0)
  ))
  if (length(subjects) && intermittent == "error") {
    named <- some_of(subjects, 8)
    refuse(
      "intermittent",
      c(
        "{plural(length(subjects), 'subject')} came back after a missed visit: {named}.",
        i = "To cut each at the first gap, add {.code intermittent = \"cut\"}.",
        i = "Or fill those gaps first, with {.fn impute_intermittent}."
      ),
      subjects = subjects
    )
  }
  seen <- all_so_far(long$seen)
  if (!any(seen)) {
    refuse("data", "Nobody has {.var {long$outcome}} at the first visit. Drop that visit's rows.")
  }
  seen
}

risk_frame <- function(formula, data, long, risk) {
  grid <- long$grid
  previous <- function(x, lag = 1) {
    lag <- check_whole(lag, 1)
    x <- if (is.character(x)) factor(x) else x
    early <- which(cell_visit(grid, seq_along(x)) <= lag)
    fill_cells(take_rows(x, pmax(seq_along(x) - lag, 1)), early, as.vector(is.factor(x), typeof(x)))
  }
  environment(formula) <- rlang::env(environment(formula), previous = previous)
  others <- named_columns(data)[!working_names(data) %in% c(long$outcome, long$names[1])]
  terms <- stats::terms(formula[-2], data = vctrs::new_data_frame(others))
  columns <- spread_columns(blank_columns(data, all.vars(terms)), grid, long$outcome)
  frame <- frame_rows(frame_of(terms, columns, length(grid$row), "formula"), risk)
  check_known(
    frame,
    function(row) paste("for", cell_name(grid, risk[row])),
    "Use its earlier value through {.fn previous}, or give it a value at missed visits."
  )
  # With two visits, the time is the same in every row at risk.
  constant <- vapply(frame, function(x) !is.numeric(x) && length(unique(x)) == 1, NA)
  frame[constant] <- list(rep(1, length(risk)))
  frame
}

# For every cell, the sum of the `parts` of its subject's cells at risk: up to it, or `all` of them.
sum_over_visits <- function(parts, risk, size, all) {
  sums <- matrix(0, prod(size), ncol(parts))
  sums[risk, ] <- parts
  dim(sums) <- c(size[1], length(sums) / size[1])
  for (visit in seq_len(size[1])[-1]) {
    sums[visit, ] <- sums[visit, ] + sums[visit - 1, ]
  }
  if (all) {
    sums <- sums[rep(size[1], size[1]), , drop = FALSE]
  }
  `dim<-`(sums, c(prod(size), ncol(parts)))
}
