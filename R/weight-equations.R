# From weights and a design to estimates and their sandwich variance.

weights_grid <- function(weights) if (inherits(weights, "lacuna_weights")) weights$estimated$grid

# Each row's `weight`; for estimated ones, also its `cell` among theirs.
weighted_rows <- function(weights, data, id, time) {
  if (is.null(weights)) {
    return(list(weight = rep(1, nrow(data)), given = FALSE))
  }
  if (!inherits(weights, "lacuna_weights")) {
    gaps <- missing_rows(weights)
    weight <- check_weights(fill_cells(weights, gaps, 0), nrow(data))
    return(list(weight = replace(weight, gaps, NA), given = TRUE))
  }
  estimated <- weights$estimated
  cell <- if (is.null(estimated$grid)) {
    response_cells(estimated, data)
  } else {
    visit_cells(estimated$grid, id, time)
  }
  if (anyNA(cell)) {
    refuse(
      "weights",
      c(
        "Row {which(is.na(cell))[1]} is not among those that the weights were made for.",
        i = "Make the weights from the data as they are now."
      )
    )
  }
  list(weight = estimated$weight[cell], cell = cell, estimated = estimated)
}

# Sorting may renumber rows, so the values that the weights were made from must agree too.
response_cells <- function(estimated, data) {
  names <- attr(data, "row.names")
  same <- identical(names, estimated$row_names)
  cell <- if (same) seq_along(names) else match(names, estimated$row_names)
  now <- blank_columns(data, names(estimated$fingerprint))
  unchanged <- function(name) same && identical(now[[name]], estimated$fingerprint[[name]])
  for (name in Filter(Negate(unchanged), names(now))) {
    then <- take_rows(estimated$fingerprint[[name]], cell)
    if (
      NCOL(then) == 1 &&
        column_kind(then) == column_kind(now[[name]]) &&
        identical(levels(then), levels(now[[name]]))
    ) {
      cell[which(bare(then) != bare(now[[name]]))] <- NA
    }
  }
  cell
}

visit_cells <- function(grid, id, time) {
  place <- function(x, among) {
    if (is.factor(x) || is.factor(among)) match(x, among) else match(bare(x), bare(among))
  }
  (place(id, grid$ids) - 1L) * length(grid$times) + place(time, grid$times)
}

# `clusters` are of the data's rows.
solve_equations <- function(design, rows, clusters, family, corstr, fixed) {
  frame <- design$frame
  x <- frame_matrix(frame)
  outcome <- frame_outcome(frame, family)
  seen <- which(!is.na(design$rows))
  y <- replace(outcome[[1]], is.na(design$rows), NA)
  weights <- replace(rows$weight[design$rows] * outcome[[2]], is.na(y), 0)
  found <- search_equations(x, y, weights / mean(weights), design, family, corstr)
  own <- design$rows[seen]
  estimated <- !is.null(rows$estimated) && !fixed
  influence <- if (length(seen) < nrow(x)) {
    found$influence[seen, , drop = FALSE]
  } else {
    found$influence
  }
  by_cluster <- sum_by(influence, clusters[own], max(clusters))
  if (estimated) {
    by_cluster <- with_weights_influence(by_cluster, influence, rows$cell[own], rows, clusters)
  }
  list(
    coefficients = rlang::set_names(found$coefficients, colnames(x)),
    covariance = sandwich(found$root, crossprod(by_cluster), colnames(x)),
    correlation = found$correlation,
    dispersion = found$dispersion,
    weighting = if (estimated) {
      "allowing for estimated weights"
    } else if (isFALSE(rows$given)) {
      "without weights"
    } else {
      "with fixed weights"
    },
    nobs = length(seen),
    clusters = sum(tabulate(clusters[own]) > 0),
    family = family,
    terms = attr(frame, "terms"),
    xlevels = stats::.getXlevels(attr(frame, "terms"), frame),
    contrasts = attr(x, "contrasts"),
    model = `attr<-`(frame_rows(frame, seen[order(own)]), "row.names", sort(own))
  )
}

sandwich <- function(bread, meat, names) {
  product <- bread %*% tcrossprod(meat, bread)
  `dimnames<-`((product + t(product)) / 2, list(names, names))
}

# Starts from the fit under independence, and searches in the units of that fit's `root` covariance.
search_equations <- function(x, y, weights, design, family, corstr) {
  offset <- stats::model.offset(design$frame)
  offset <- if (!is.null(offset)) check_model_numbers(list(as.double(offset)), "offset", "")[[1]]
  start <- independent_fit(x, y, family$link, weights, offset)
  root <- t(chol(matrix(start$covariance, ncol(x))))
  model <- list(
    x = x %*% root,
    y = y,
    offset = drop(x %*% start$coefficients) + (offset %||% 0),
    weights = weights,
    link = family$link,
    corstr = corstr
  )
  found <- if (corstr == "independence") {
    independent_solution(model, family)
  } else {
    correlated_solution(model, design)
  }
  found$coefficients <- start$coefficients + drop(root %*% found$coefficients)
  c(found, list(root = root))
}

independent_fit <- function(x, y, link, weights, offset) {
  if (ncol(x) == 0) {
    refuse("formula", "The model has no coefficient.")
  }
  start <- fit_matrix(x, y, link, weights, offset)
  if (!is.null(start$flaw)) {
    why <- if (start$flaw == "collinear") {
      "is collinear with other terms"
    } else {
      "predicts the outcome perfectly"
    }
    refuse(
      "formula",
      c(
        "{.var {colnames(x)[start$column]}} {why} in the rows that count.",
        i = "Drop the term, or merge categories."
      )
    )
  }
  start
}

# The start solves these equations, and in its units their information is the identity.
independent_solution <- function(model, family) {
  fitted <- family$linkinv(model$offset)
  residuals <- model$y - fitted
  list(
    coefficients = numeric(ncol(model$x)),
    influence = model$x * (model$weights * residuals),
    correlation = 0,
    dispersion = mean(residuals^2 / family$variance(fitted))
  )
}

correlated_solution <- function(model, design) {
  found <- await_task(.Call(wrap__gee_start, c(model, design[c("subjects", "visits")])))
  if (is.null(found$coefficients)) {
    refuse(
      "formula",
      c(
        "The estimating equations did not converge.",
        i = "Use a simpler {.arg corstr}, or fewer terms."
      )
    )
  }
  dim(found$influence) <- dim(model$x)
  found
}

# Each unit also moves the estimates through the weights' model, even if it has no outcome.
with_weights_influence <- function(by_cluster, influence, cells, rows, clusters) {
  estimated <- rows$estimated
  through <- if (is.null(estimated$class)) {
    estimated$influence %*% crossprod(estimated$gradient[cells, , drop = FALSE], influence)
  } else {
    by_class <- sum_by(
      influence * estimated$gradient[cells],
      estimated$class[cells],
      max(estimated$class)
    )
    estimated$influence * by_class[estimated$class, , drop = FALSE]
  }
  # Units that are not in the data stand alone.
  homes <- replace(integer(nrow(through)), estimated$unit[rows$cell], clusters)
  inside <- homes > 0
  if (all(inside)) {
    return(by_cluster + sum_by(through, homes, nrow(by_cluster)))
  }
  moved <- sum_by(through[inside, , drop = FALSE], homes[inside], nrow(by_cluster))
  rbind(by_cluster + moved, through[!inside, , drop = FALSE])
}
