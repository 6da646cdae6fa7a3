#' Find what makes imputation models fragile
#'
#' Looks at the observed data, before a run, for the usual causes of trouble,
#' and says what to do about each. [impute()] finishes despite all of them, by
#' leaning on its prior; a model that does not need to is the better one.
#'
#' Each `problem` has its own measure of `size`:
#'
#' * `clusters`: a predictor seems to number patients, schools or the like, by its
#'   name and its repeats. The size is how many there are.
#' * `perfect`: one predictor tells the column's categories apart exactly. The
#'   size is the number of rows that show it.
#' * `collinear`: a set of columns all but determine each other. The size is the
#'   largest variance inflation factor.
#' * `too_large`: there are fewer than five observed rows for each coefficient,
#'   or for a logit, cases outside the commonest category. The size is that ratio.
#'   A column that is constant within clusters counts once in each.
#' * `sparse`: some categories were seen fewer than five times. The size is how
#'   many.
#' * `empty_cells`: some category of the column never occurs in a category of a
#'   predictor. The size is the number of such cells.
#' * `unseen`: the column is never observed in a category of a predictor. The
#'   size is the number of gaps there.
#' * `overlap`: a predictor is observed with the column in fewer than five rows.
#'   The size is the fewest.
#'
#' Variance inflation factors come from the complete rows where there are
#' enough, and otherwise from pairwise correlations. A set is reported when one
#' of them exceeds 10.
#'
#' @inheritParams imputation_plan
#' @returns A data frame with a row for each finding: `problem`, `column`,
#'   `size`, `finding` and `advice`, and the list `with` of the other columns
#'   involved. The attribute `vif` holds every variance inflation factor.
#' @seealso `keep_models` in [impute()], to watch the coefficients during a run.
#' @examples
#' cars <- transform(mtcars, gear = factor(gear), carb = factor(carb))
#' cars$carb[1:4] <- NA
#' cars$mpg[3:10] <- NA
#' diagnose(cars)
#' @export
diagnose <- function(data, ...) {
  plan <- make_job(data, ...)$plan
  widths <- term_widths(plan)
  views <- lapply(plan$variables, function(x) if (is_single(x)) observed_view(x))
  by_step <- lapply(plan$steps, step_findings, plan, views, widths)
  collinear <- collinear_findings(plan)
  clusters <- lapply(plan$variables[unmodelled_clusters(plan)], cluster_finding)
  found <- c(clusters, unlist(by_step, recursive = FALSE), collinear$findings)
  table <- bind_tables(c(list(finding()), found))
  table <- vctrs::vec_slice(table, order(match(table$problem, names(problem_titles))))
  structure(table, vif = collinear$vif, class = c("lacuna_diagnosis", "data.frame"))
}

problem_titles <- c(
  clusters = "Clusters without a model",
  perfect = "Perfect prediction",
  collinear = "Collinear sets",
  too_large = "Models too large for their data",
  sparse = "Sparse categories",
  empty_cells = "Empty cells",
  unseen = "Categories with nothing observed",
  overlap = "Columns that barely overlap"
)

finding <- function(
  problem = character(),
  column = character(),
  with = NULL,
  size = numeric(),
  finding = character(),
  advice = character()
) {
  new_table(
    problem = problem,
    column = column,
    with = list(as.character(with)),
    size = as.double(size),
    finding = finding,
    advice = advice
  )
}

#' @export
print.lacuna_diagnosis <- function(x, most = 8, ...) {
  if (!all(c("problem", "finding", "advice") %in% names(x))) {
    return(NextMethod())
  }
  section <- function(problem) {
    rows <- which(x$problem == problem)
    shown <- utils::head(rows, most)
    text <- paste("*", x$finding[shown], ifelse(duplicated(x$advice[shown]), "", x$advice[shown]))
    more <- if (length(rows) > most) {
      sprintf("* And %d more; as.data.frame() shows all.", length(rows) - most)
    }
    c("", problem_titles[[problem]], strwrap(c(text, more), cli::console_width(), exdent = 2))
  }
  writeLines(if (nrow(x)) unlist(lapply(unique(x$problem), section))[-1] else "Nothing was found.")
  invisible(x)
}

# `views` has an `observed_view()` of each variable that can be judged as a predictor.
step_findings <- function(step, plan, views, widths) {
  target <- target_view(step, plan)
  if (length(target$labels) == 1 || is_method(step$method, "interval")) {
    return(list())
  }
  predictors <- views[step_variables(step, plan)]
  predictors <- predictors[lengths(predictors) > 0]
  classes <- categorical(predictors)
  found <- c(
    list(size_finding(target, step, sum(widths[step$terms]))),
    if (step$method$name == "logit") logit_findings(target, predictors, classes, step$method),
    list(unseen_finding(target, classes), overlap_finding(target, predictors))
  )
  found[lengths(found) > 0]
}

is_single <- function(variable) {
  (length(variable$numbers) == 1 && variable$role != "term") || length(variable$codec$classes) > 0
}

# With its `observed` rows, and those that count as `seen`: one in each cluster, if it is constant
# within them.
target_view <- function(step, plan) {
  variable <- plan$variables[[step$target]]
  target <- observed_view(variable)
  target$values[variable$unfitted] <- NA
  target$seen <- target$observed <- which(!is.na(target$values))
  target$unit <- "row"
  if (!is.null(step$constant_in)) {
    again <- duplicated(plan$clusters[[step$constant_in]]$of[target$seen])
    target$values[target$seen[again]] <- NA
    target[c("seen", "unit")] <- list(target$seen[!again], "cluster")
  }
  target
}

# A variable's observed values; for categories, their numbers among `labels`.
observed_view <- function(variable) {
  values <- variable$numbers[[1]]
  if (variable$role != "impute") {
    values[variable$gaps] <- NA
  }
  classes <- variable$codec$classes
  list(
    name = variable$name,
    values = if (is.null(classes)) values else match(values, classes),
    labels = variable$codec$labels,
    gaps = variable$gaps,
    unknown = sum(is.na(values))
  )
}

size_finding <- function(target, step, width) {
  rows <- length(target$seen)
  counts <- if (draws_classes(step$method) && length(target$labels)) tabulate(target$values)
  cases <- if (is.null(counts)) rows else rows - max(counts)
  coefficients <- width * if (step$model == "polyreg") length(counts) - 1 else 1
  if (coefficients > 0 && cases < 5 * coefficients) {
    what <- if (is.null(counts)) paste("observed", target$unit) else "case"
    outside <- if (is.null(counts)) "" else " outside its commonest category"
    finding(
      "too_large",
      target$name,
      NULL,
      cases / coefficients,
      sprintf(
        "%s has %s%s, for about %s.",
        target$name,
        plural(cases, what),
        outside,
        plural(coefficients, "coefficient")
      ),
      paste(
        "Keep the analysis model's columns and the strongest others with select_predictors(),",
        "or use scale totals in place of their items."
      )
    )
  }
}

overlap_finding <- function(target, predictors) {
  seen <- target$seen
  # One with few gaps must overlap, so it need not be counted.
  predictors <- predictors[vapply(predictors, `[[`, 0L, "unknown") > length(seen) - 5]
  count <- function(x) if (length(x$gaps)) sum(!is.na(x$values[seen])) else Inf
  shared <- vapply(predictors, count, 0)
  rare <- shared < 5 & shared < length(seen)
  if (any(rare)) {
    names <- variable_names(predictors[rare])
    finding(
      "overlap",
      target$name,
      names,
      min(shared),
      sprintf(
        "%s is observed together with %s.",
        target$name,
        some_of(sprintf("%s in %s", names, plural(shared[rare], "row")))
      ),
      "The data say little of how they relate, so do not analyse them together, or leave() one."
    )
  }
}

cluster_finding <- function(variable) {
  count <- length(fitted_values(variable))
  finding(
    "clusters",
    variable$name,
    NULL,
    count,
    sprintf(
      "%s seems to label %s of rows, but predicts as a plain number.",
      variable$name,
      plural(count, "cluster")
    ),
    cluster_advice(variable$name)
  )
}
