# Reference data belong to others, and are read from outside the package.
shared_file <- function(...) {
  path <- file.path(Sys.getenv("LACUNA_SHARED"), ...)
  skip_if_not(file.exists(path), "The reference data are absent.")
  path
}

hide <- function(x, share = 0.2) {
  x[sample.int(length(x), ceiling(share * length(x)))] <- NA
  x
}

# Complete data with a column for each default method.
people <- function(n = 300, seed = 1) {
  withr::local_seed(seed)
  age <- round(runif(n, 20, 80))
  z <- (age - 50) / 17
  data.frame(
    age = age,
    weight = 75 + 5 * z + rnorm(n, 0, 10),
    height = 1.7 - 0.02 * z + rnorm(n, 0, 0.08),
    smokes = factor(runif(n) < plogis(-0.5 - 0.7 * z), labels = c("no", "yes")),
    region = factor(max.col(cbind(0, z, -z) - log(rexp(3 * n))), labels = c("n", "e", "s")),
    health = cut(z + rlogis(n), c(-Inf, -1, 0, 1.5, Inf), letters[1:4], ordered_result = TRUE)
  )
}

# Pupils in schools, with a school's own `size` and a random slope for `ses`.
pupils <- function(schools = 60, each = 15, seed = 1) {
  withr::local_seed(seed)
  school <- rep(seq_len(schools), each = each)
  own <- function(sd) rnorm(schools, 0, sd)[school]
  data <- data.frame(school = school, size = own(1), ses = own(0.5) + rnorm(length(school)))
  data$score <- 0.4 * data$size + (0.5 + own(0.4)) * data$ses + own(0.8) + rnorm(length(school))
  data
}

with_gaps <- function(data, columns = names(data)[-1], share = 0.2, seed = 1) {
  withr::local_seed(seed)
  data[columns] <- lapply(data[columns], hide, share)
  data
}

# All of a column's imputed cells, as plain values.
imputed <- function(imp, column) {
  unlist(lapply(imp$imp[[column]], function(x) as.vector(unclass(x))), use.names = FALSE)
}

predictors_of <- function(imp, column) names(which(imp$predictorMatrix[column, ] == 1))

causes_of <- function(imp, column) events(imp)$cause[events(imp)$column == column]

# Every gap is filled, and nothing else has changed.
expect_filled <- function(imp, data) {
  for (done in complete(imp, "all")) {
    expect_identical(attributes(done)[c("names", "class")], attributes(data)[c("names", "class")])
    expect_false(anyNA(done))
    restored <- Map(function(new, old) fill_cells(new, which(is.na(old)), NA), done, data)
    expect_identical(restored, lapply(data, function(x) fill_cells(x, which(is.na(x)), NA)))
  }
}

expect_refusal <- function(code, class) {
  code <- rlang::enquo(code)
  expect_error(rlang::eval_tidy(code), class = paste0("lacuna_error_", class))
  error <- rlang::catch_cnd(rlang::eval_tidy(code), "error")
  expect_snapshot_output(writeLines(conditionMessage(error)))
}
