# A covariate that is constant within clusters, and that the analysis model multiplies by one that
# is not. What the outcome says of it is then in each cluster's own slope, so that predicts it.

cross_level_step <- function(step, book) {
  analysis <- book$analysis
  rule <- book$variables[[step$target]]$rule
  by_default <- is.null(rule$predictors) || "." %in% names_used(rule$predictors)
  if (is.null(step$constant_in) || is.na(analysis$response["outcome"]) || !by_default) {
    return(step)
  }
  slopes <- lapply(cross_level_partners(step, book), enter_slopes, step$constant_in, book)
  terms <- if (length(slopes)) enter_terms(book, slopes, TRUE)$numbers
  step$terms <- c(step$terms, at_level(as.integer(terms), step$constant_in, book))
  step
}

# The variables that multiply the target in each product, as far as they vary within its clusters.
cross_level_partners <- function(step, book) {
  own <- function(k) step$target %in% book$variables[[k]]$sources
  varies <- function(k) {
    !own(k) && !is_constant_variable(book$variables[[k]], book$clusters[[step$constant_in]], book)
  }
  products <- Filter(function(x) any(vapply(x, own, NA)), book$analysis$products)
  unique(Filter(length, lapply(products, Filter, f = varies)))
}

enter_slopes <- function(partners, clusters, book) {
  written <- function(k) {
    variable <- book$variables[[k]]
    if (variable$role == "term") rlang::quo_squash(variable$written) else as.name(variable$name)
  }
  outcome <- book$analysis$response[["outcome"]]
  expr <- rlang::call2(
    "cluster_slopes",
    written(outcome),
    !!!lapply(partners, written),
    by = rlang::call2("list", !!!book$clusters[[clusters]]$by)
  )
  env <- rlang::env(book$analysis$env, cluster_slopes = cluster_slopes)
  number <- enter_variable(book, rlang::new_quosure(expr, env))
  names <- variable_names(book$variables[c(outcome, partners)])
  name <- sprintf("slope of %s on %s", names[1], paste(names[-1], collapse = ":"))
  book$variables[[number]][c("name", "in_groups")] <- list(name, TRUE)
  number
}

# For each row, how far its cluster's slope of `y` on the product of `...` is from the common one,
# with a column for each of the product's. Half an average cluster at the common slope steadies it.
cluster_slopes <- function(y, ..., by) {
  of <- vctrs::vec_group_id(plain_frame(rlang::set_names(by, seq_along(by))))
  times <- function(a, b) do.call(cbind, lapply(seq_len(ncol(b)), function(j) a * b[, j]))
  x <- Reduce(times, lapply(list(...), product_columns))
  y <- product_columns(y)[, 1]
  known <- is.finite(y + rowSums(x))
  total <- function(values) rowsum(replace(values, !known, 0), of)
  x <- x - (total(x) / pmax(c(total(known + 0)), 1))[of, , drop = FALSE]
  squares <- total(x^2)
  products <- total(x * y)
  each <- function(values) rep(values, each = nrow(squares))
  typical <- each(pmax(colMeans(squares), .Machine$double.xmin))
  slopes <- (products - squares * each(colMeans(products)) / typical) / (squares + typical / 2)
  unname(slopes[of, ])
}

# Categories are indicators of all but the first.
product_columns <- function(x) {
  if (is.factor(x) || is.character(x)) {
    codes <- as.integer(factor(x))
    return(outer(codes, seq_len(max(codes, 2, na.rm = TRUE))[-1], "==") + 0)
  }
  matrix(as.double(bare(x)), NROW(x))
}
