withr::local_seed(1)
data <- with_gaps(people(60))
data$note <- hide(rep(c("a", "b"), 30))
data$day <- hide(as.Date("2020-01-01") + 1:60)
imp <- impute(data, m = 3, seed = 1)
long <- complete(imp, "long", include = TRUE)
shuffle <- function(x) x[withr::with_seed(1, sample(nrow(x))), ]
expect_same_sets <- function(x) expect_identical(complete(x, "all"), complete(imp, "all"))

test_that("long data come back whatever their order and the names of their index", {
  again <- as_imputed(shuffle(long))
  expect_identical(
    again[c("data", "imp", "where", "nmis", "m")],
    imp[c("data", "imp", "where", "nmis", "m")]
  )
  expect_snapshot(again)
  expect_same_sets(as_imputed(shuffle(long[long$.imp > 0, ])))
  for (index in list(c("_mi_m", "_mi_id"), c("X_mi_m", "X_mi_id"), c("mi_m", "mi_id"))) {
    expect_same_sets(as_imputed(shuffle(`names<-`(long, c(names(data), index)))))
  }
  expect_same_sets(as_imputed(transform(long, .imp = factor(.imp))))
  expect_same_sets(as_imputed(
    transform(long, set = .imp, .imp = NULL, .id = NULL),
    imputation = set
  ))
})

test_that("data that were sorted come back in their own order", {
  sorted <- impute(shuffle(data)[-(1:5), ], m = 2, seed = 1)
  sets <- complete(sorted, "all")
  for (again in list(
    as_imputed(complete(sorted, "long", include = TRUE)),
    as_imputed(complete(sorted, "long")),
    as_imputed(shuffle(complete(sorted, "long")), sorted$data),
    as_imputed(sets),
    as_imputed(lapply(sets, shuffle), sorted$data),
    as_imputed(shuffle(complete(sorted, "flong")))
  )) {
    expect_identical(complete(again, "all"), sets)
  }
})

test_that("the mlong style holds only the incomplete rows", {
  incomplete <- !complete.cases(data)
  mlong <- long[long$.imp == 0 | incomplete, ]
  expect_same_sets(as_imputed(shuffle(mlong)))
  expect_refusal(as_imputed(mlong[mlong$.imp == 0 | mlong$.id != which(incomplete)[1], ]), "data")
})

test_that("a list is matched by identifier or row name, and by the names of columns and levels", {
  sets <- complete(imp, "all")
  expect_same_sets(as_imputed(sets))
  expect_identical(as_imputed(complete(imp, "all", include = TRUE))$imp, imp$imp)
  sets[[2]] <- shuffle(transform(sets[[2]], region = factor(region, rev(levels(region)))))[8:1]
  expect_identical(as_imputed(sets, data)$imp, imp$imp)
  keyed <- lapply(sets, function(d) `rownames<-`(cbind(d, key = paste0("p", rownames(d))), NULL))
  expect_identical(complete(as_imputed(keyed, id = key), 2)[1:8], complete(imp, 2))
  named <- lapply(keyed, function(d) `names<-`(d, sub("key", "id", names(d))))
  expect_identical(complete(as_imputed(named), 2)[1:8], complete(imp, 2))
})

test_that("an observed cell that differs between imputations is kept as each has it", {
  centred <- lapply(
    complete(imp, "all", include = TRUE),
    transform,
    c = weight - mean(weight, na.rm = TRUE)
  )
  expect_identical(complete(as_imputed(centred), 2)$c, centred[["2"]]$c)
})

test_that("mice takes the result", {
  skip_if_not_installed("mice")
  expect_equal(mice::complete(as_imputed(long), 2), complete(imp, 2))
})

test_that("data that do not line up are refused", {
  expect_refusal(as_imputed(data), "data")
  expect_refusal(as_imputed(long[-nrow(long), ]), "data")
  expect_refusal(as_imputed(long[c(seq_len(nrow(long)), 70), ]), "data")
  expect_refusal(as_imputed(long[-1, ]), "data")
  expect_refusal(as_imputed(list(data, data[-1])), "data")
  expect_refusal(impute_more(as_imputed(long), m = 1), "argument")
})

test_that("Stata's layouts are as Stata defines them", {
  incomplete <- which(!complete.cases(data))
  flong <- complete(imp, "flong")
  expect_identical(flong[names(data)], long[names(data)])
  expect_identical(unname(flong[c("_mi_m", "_mi_id")]), unname(long[c(".imp", ".id")]))
  expect_identical(flong$`_mi_miss`, c(as.integer(1:60 %in% incomplete), rep(NA, 180)))
  marginal <- flong[flong$`_mi_m` == 0 | flong$`_mi_id` %in% incomplete, ]
  expect_identical(complete(imp, "mlong"), `rownames<-`(marginal, NULL))
  wide <- complete(imp, "wide")
  expect_named(
    wide,
    c(names(data), "_mi_miss", outer(names(data)[-1], 1:3, \(x, k) paste0("_", k, "_", x)))
  )
  expect_identical(wide$`_2_day`, complete(imp, 2)$day)
})

test_that("Stata's layouts come back, also with R's names, row names or no gaps", {
  named <- impute(`rownames<-`(data, paste0("p", 60:1)), m = 2, seed = 1)
  whole <- impute(people(10), m = 2, seed = 1)
  fields <- c("data", "imp", "where", "m")
  for (layout in c("flong", "mlong", "wide")) {
    for (x in list(imp, named, whole)) {
      expect_identical(as_imputed(complete(x, layout))[fields], x[fields])
    }
    expect_same_sets(as_imputed(data.frame(complete(imp, layout))))
  }
  wide <- complete(imp, "wide")
  expect_same_sets(as_imputed(`names<-`(wide, sub("^_(\\d)_(.*)", "\\2_\\1_", names(wide)))))
  expect_refusal(as_imputed(wide[names(wide) != "_2_day"]), "data")
})

test_that("Stata's own mlong data are given back as they came", {
  load(shared_file("data", "mheart1s20.rda"))
  mlong <- data.frame(complete(as_imputed(mheart1s20), "mlong"))
  sorted <- mheart1s20[order(mheart1s20$X_mi_m, mheart1s20$X_mi_id), names(mlong)]
  expect_equal(mlong, sorted, ignore_attr = TRUE)
})

test_that("long data may be given their incomplete data", {
  expect_identical(as_imputed(long[long$.imp > 0, ], data)$imp, imp$imp)
  expect_refusal(as_imputed(long, data), "data")
})

test_that("mice's result is taken with its methods and chains", {
  skip_if_not_installed("mice")
  theirs <- mice::mice(
    data[11:60, 1:6],
    method = c("", "norm", "sample", "logreg", "", "polr"),
    m = 2,
    maxit = 2,
    printFlag = FALSE,
    seed = 1
  )
  x <- as_imputed(theirs)
  expect_identical(complete(x, "all", TRUE), mice::complete(theirs, "all", TRUE))
  expect_identical(x$chainMean["weight", , ], theirs$chainMean["weight", , ])
  expect_contains(convergence(x)$column, "weight")
  expect_snapshot(x)
})

test_that("Amelia's result is taken", {
  sets <- structure(
    unclass(complete(imp, "all")),
    names = paste0("imp", 1:3),
    class = c("mi", "list")
  )
  theirs <- structure(list(imputations = sets, m = 3, missMatrix = is.na(data)), class = "amelia")
  expect_identical(as_imputed(theirs)[c("data", "imp")], imp[c("data", "imp")])
  redrawn <- theirs
  redrawn$imputations$imp1$age[2] <- 0
  redrawn$missMatrix[2, 1] <- TRUE
  redrawn[c("arguments", "overvalues")] <- list(list(overimp = cbind(2, 1)), data$age[2])
  expect_identical(as_imputed(redrawn)$data, data)
  theirs$imputations$imp2 <- NA
  expect_refusal(as_imputed(theirs), "data")
})

test_that("mitml's results are taken", {
  skip_if_not_installed("mitml")
  given <- cbind(data[1:3], site = rep(3:1, 20))
  theirs <- mitml::panImpute(
    given,
    formula = weight + height ~ age + (1 | site),
    n.burn = 2,
    n.iter = 2,
    m = 2,
    silent = TRUE
  )
  sets <- mitml::mitmlComplete(theirs)
  expect_equal(complete(as_imputed(theirs), 0)[names(given)], given)
  expect_equal(complete(as_imputed(theirs), 2), sets[[2]])
  expect_equal(complete(as_imputed(sets), 2), sets[[2]])
})

test_that("a matrix column that differs between imputations is kept", {
  sets <- lapply(complete(imp, "all"), function(d) `$<-`(d, "both", cbind(d$weight, d$age)))
  x <- as_imputed(sets)
  expect_identical(complete(x, 2), sets[[2]])
  expect_identical(rowSums(is.na(x$data$both)), 2 * is.na(data$weight))
})

test_that("a column that is not found is blamed on the argument that named it", {
  expect_error(as_imputed(long, imputation = nowhere), "columns of `imputation`")
  expect_error(as_imputed(long, id = nowhere), "columns of `id`")
  expect_error(pool_describe(imp, by = ~nowhere), "columns of `by`")
})
