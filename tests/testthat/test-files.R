skip_if_not_installed("haven")

extensions <- c("dta", "sav", "zsav", "xpt")
new_file <- function(extension, env = parent.frame()) {
  file.path(withr::local_tempdir(.local_envir = env), paste0("my data.", extension))
}
write_quietly <- function(...) suppressMessages(write_imputed(...))
round_trip <- function(x, extension) {
  file <- new_file(extension)
  write_quietly(x, file)
  read_imputed(file)
}
expect_same_data <- function(x, y) {
  sets <- lapply(list(x, y), complete, "all", include = TRUE)
  expect_identical(sets[[1]], sets[[2]])
  tags <- function(set) lapply(Filter(is.double, set), function(x) na_tags(bare(x)))
  expect_identical(lapply(sets[[1]], tags), lapply(sets[[2]], tags))
}

withr::local_seed(1)
data <- with_gaps(people(40))
data$count <- hide(rpois(40, 3))
data$treated <- hide(runif(40) < 0.5)
data$town <- hide(sample(c("Zürich", "O'Hare ", "{x} 5%"), 40, TRUE))
data$town[1] <- ""
data$day <- hide(as.Date("2020-01-01") + 1:40)
data$seen <- hide(as.POSIXct("2021-11-07 00:10:00", tz = "America/New_York") + 600 * 1:40)
data$stay <- hide(as.difftime(rpois(40, 9), units = "days"))
data$pain <- haven::labelled(
  c(haven::tagged_na(c("a", "b", "a")), NA, sample(1:3, 36, TRUE)),
  c(none = 1, some = 2, much = 3, refused = haven::tagged_na("a")),
  "Pain in the last week"
)
data$income <- haven::labelled_spss(
  c(98, 99, NA, rpois(37, 30)),
  c(refused = 99, unknown = 98),
  na_values = c(98, 99)
)
attr(data$weight, "label") <- strrep("Körpergewicht ", 25)
attr(data, "label") <- "A survey"
carried <- list(
  remarks = rep(c("fine", "", NA, "fine  ", " ", "line\nbreak", "NA", "007"), 5),
  big = c(.Machine$integer.max, NA, 1:38),
  ratio = c(NaN, haven::tagged_na("z"), NA, 1:37 / 3),
  sex = haven::labelled(rep(c("m", "f"), 20), c(male = "m", female = "f")),
  half = haven::labelled(rep(c(0.5, 1), 20), c(half = 0.5, whole = 1)),
  code = haven::labelled_spss(rep(c(1L, 9L), 20), c(yes = 1L, absent = 9L), na_values = 9L),
  blank = factor(rep(c("", "b ", NA, "a"), 10), c("b ", "unused", "", "a", strrep("long", 3000))),
  clock = structure(as.double(1:40), units = "secs", class = c("hms", "difftime")),
  nothing = rep(NA, 40)
)
imp <- modify_imputed(impute(data, m = 3, seed = 1), function(d) {
  `[<-`(d, names(carried), value = carried)
})
small <- impute(with_gaps(people(30)), m = 2, seed = 1)

test_that("a round trip keeps every kind of column", {
  for (extension in extensions) {
    back <- round_trip(imp, extension)
    expect_same_data(back, imp)
    expect_identical(back[c("where", "method", "nmis")], imp[c("where", "method", "nmis")])
  }
})

test_that("a round trip keeps row names, tibbles, varying observed cells and a lone imputation", {
  skip_if_not_installed("tibble")
  named <- modify_imputed(small, function(d) `rownames<-`(d, paste0("p", 30:1)))
  centred <- transform(small, weight = weight - mean(weight, na.rm = TRUE), old = age > 50)
  scaled <- modify_imputed(small, function(d) `$<-`(d, "height", scale(d$height)))
  tibbles <- modify_imputed(small, tibble::as_tibble)
  one <- impute(small$data, m = 1, seed = 1)
  whole <- impute(people(10), m = 2, seed = 1)
  for (x in list(named, subset(small, age > 40), centred, scaled, tibbles, one, whole)) {
    for (extension in c("dta", "sav", "xpt")) {
      expect_same_data(round_trip(x, extension), x)
    }
  }
})

test_that("Stata's file meets the conditions of mi import flong", {
  file <- new_file("dta")
  commands <- write_quietly(transform(imp, c = height - mean(height, na.rm = TRUE)), file)
  long <- haven::read_dta(file)
  expect_false(any(c("_mi_m", "_mi_id", "_mi_miss") %in% names(long)))
  expect_equal(bare(long$mi_m), rep(0:3, each = 40))
  expect_equal(bare(long$mi_id), rep(1:40, 4))
  registered <- strsplit(sub(".*imputed[(](.*)[)].*", "\\1", commands[2]), " ")[[1]]
  expect_identical(registered, names(data)[-1])
  for (name in registered) {
    values <- matrix(bare(long[[name]]), 40)
    expect_type(values, "double")
    differs <- !vctrs::vec_equal(values[, 1], values[, 2], na_equal = TRUE)
    expect_true(all(is.na(values[differs, 1]) & is.na(haven::na_tag(values[differs, 1]))))
  }
  expect_identical(
    as.character(haven::as_factor(long$region))[41:80],
    as.character(complete(imp)$region)
  )
  expect_identical(attr(long$pain, "label"), "Pain in the last week")
  expect_identical(as.character(haven::as_factor(long$code))[1:2], c("yes", "absent"))
  expect_identical(haven::na_tag(long$code[1:2]), c(NA, "a"))
  expect_identical(format(long$seen[41:80]), format(complete(imp)$seen))
})

test_that("SPSS's file starts with the incomplete data, and SAS's lacks them", {
  spss <- new_file("sav")
  write_quietly(imp, spss)
  long <- haven::read_sav(spss, user_na = TRUE)
  expect_equal(bare(long$Imputation_), rep(0:3, each = 40))
  expect_identical(attr(long$code, "na_values"), 9)
  expect_identical(names(attr(long$health, "labels")), letters[1:4])
  sas <- new_file("xpt")
  write_quietly(imp, sas)
  long <- haven::read_xpt(sas)
  expect_equal(bare(long$`_Imputation_`), rep(1:3, each = 40))
  expect_identical(long$region, as.character(complete(imp, "long")$region))
})

test_that("the commands for each program are shown", {
  withr::local_dir(withr::local_tempdir())
  x <- modify_imputed(imp, `[`, c("weight", "health", "pain", "sex"))
  expect_snapshot({
    write_imputed(x, "a.dta")
    write_imputed(x, "a.sav")
    write_imputed(x, "a.xpt")
  })
})

test_that("changes that were made in the other program are kept", {
  file <- new_file("dta")
  write_quietly(small, file)
  long <- haven::read_dta(file)
  attr(long$region, "labels") <- c(south = 1, east = 2, north = 3)
  long$smokes[nrow(long)] <- 3
  attr(long$health, "label") <- "Health"
  long$twice <- long$weight * 2
  long[c("_mi_m", "_mi_id")] <- lapply(long[c("mi_m", "mi_id")], bare)
  haven::write_dta(long[rev(which(long$mi_id != 2)), ], file)
  done <- complete(read_imputed(file), 2)
  expect_named(done, c(names(small$data), "twice"))
  expect_named(attr(done$region, "labels"), c("south", "east", "north"))
  expect_identical(bare(done$smokes)[29], 3)
  expect_identical(done$health, structure(complete(small, 2)$health[-2], label = "Health"))
  expect_identical(bare(done$twice), 2 * complete(small, 2)$weight[-2])
})

test_that("a file that Stata imported and made wide comes back", {
  file <- new_file("dta")
  write_quietly(small, file)
  sets <- split(haven::read_dta(file), rep(0:2, each = 30))
  wide <- cbind(sets[[1]], `_mi_miss` = as.integer(!complete.cases(small$data)))
  for (k in 1:2) {
    wide[paste0("_", k, "_", names(small$data)[-1])] <- sets[[k + 1]][names(small$data)[-1]]
  }
  haven::write_dta(wide, file)
  expect_same_data(read_imputed(file), small)
  expect_error(write_imputed(small, file), class = "lacuna_error_file")
})

test_that("a SAS file that lost rows of its notes still gives its values", {
  file <- new_file("xpt")
  write_quietly(small, file)
  long <- haven::read_xpt(file)
  haven::write_xpt(long[long$mi_id != 2, ], file, name = "x")
  expect_warning(back <- read_imputed(file), class = "lacuna_warning_notes")
  expect_identical(complete(back, 2)$weight, complete(small, 2)$weight[-2])
})

test_that("files as SPSS and PROC MI leave them are read", {
  long <- complete(small, "long", include = TRUE)
  file <- new_file("sav")
  haven::write_sav(cbind(Imputation_ = long$.imp, long[1:6]), file)
  back <- modify_imputed(read_imputed(file), haven::as_factor)
  expect_identical(back$where, small$where)
  expect_identical(as.character(complete(back, 2)$region), as.character(complete(small, 2)$region))

  file <- new_file("xpt")
  haven::write_xpt(cbind(`_Imputation_` = long$.imp, long[1:3])[-(1:30), ], file, name = "x")
  expect_identical(complete(read_imputed(file), 2)$weight, complete(small, 2)$weight)
  expect_identical(read_imputed(file, small$data[1:3])$where, small$where[, 1:3])
})

test_that("Stata's own file is read, and comes back from every format", {
  file <- shared_file("data", "prac3imps.dta")
  x <- read_imputed(file)
  long <- haven::read_dta(file)
  expect_identical(x$m, 10L)
  flong <- complete(x, "flong")
  expect_equal(flong, long[names(flong)], ignore_attr = c("label", "format.stata"))
  expect_same_data(round_trip(x, "dta"), x)
  x <- modify_imputed(x, function(d) d[1:300, names(d) != "_est_CCA"])
  expect_same_data(round_trip(x, "sav"), x)
  expect_same_data(round_trip(x, "xpt"), x)
})

test_that("what a format cannot hold is refused, and no file is touched", {
  withr::local_dir(withr::local_tempdir())
  write_quietly(small, "a.dta")
  before <- tools::md5sum("a.dta")
  named <- function(...) modify_imputed(small, function(d) `names<-`(d[1:2], c(...)))
  expect_refusal(write_imputed(named("Solar.R", "in"), "a.dta"), "file")
  expect_refusal(write_imputed(named("mi_m", strrep("x", 30)), "a.dta"), "file")
  expect_refusal(write_imputed(named("age", "Age"), "a.sav"), "file")
  expect_refusal(write_imputed(named("a b", "_N_"), "a.xpt"), "file")
  expect_refusal(write_imputed(transform(small, r = weight / 0), "a.dta"), "file")
  expect_refusal(write_imputed(within(small, both <- cbind(age, weight)), "a.dta"), "file")
  expect_refusal(write_imputed(small, "a.sas7bdat"), "file")
  expect_refusal(write_imputed(small, "absent/a.dta"), "file")
  expect_refusal(write_imputed(small$data, "a.dta"), "argument")
  many <- haven::labelled_spss(as.double(1:30), na_values = 1:3)
  attr(many, "na_values") <- as.double(1:5)
  expect_error(write_imputed(within(small, k <- many), "a.sav"), class = "lacuna_error_file")
  expect_identical(tools::md5sum(dir()), before)
})

test_that("only a file that was written here is replaced", {
  withr::local_dir(withr::local_tempdir())
  for (file in c("a.dta", "a.sav", "a.xpt")) {
    write_quietly(imp, file)
    write_quietly(small, file)
    expect_same_data(read_imputed(file), small)
  }
  haven::write_dta(small$data, "source.dta")
  expect_refusal(write_imputed(small, "source.dta"), "file")
  expect_refusal(read_imputed("source.dta"), "data")
  expect_refusal(read_imputed("a.csv"), "file")
  expect_error(read_imputed("absent.dta"), class = "lacuna_error_file")
  writeLines("text", "b.dta")
  expect_error(read_imputed("b.dta"), class = "lacuna_error_file")
})

test_that("text and labels beyond a format's limits are refused, and no file is left", {
  skip_if_not_installed("haven")
  data <- data.frame(x = c(NA, 2:9), y = 9:1, essay = strrep("a", 32760 + 1:9))
  data$coded <- haven::labelled(1:9, rlang::set_names(1:65537, paste0("v", 1:65537)))
  imp <- impute(data, leave(essay, coded), m = 2, seed = 1)
  for (case in list(c(".sav", "essay"), c(".xpt", "essay"), c(".dta", "coded"))) {
    file <- withr::local_tempfile(fileext = case[1])
    expect_error(write_imputed(imp, file), case[2], class = "lacuna_error_file")
    expect_false(file.exists(file))
  }
})

test_that("PROC MI's output is read from SAS's own format", {
  skip_if_not_installed("haven")
  withr::local_options(lifecycle_verbosity = "quiet")
  imp <- impute(airquality[c(1, 3, 4)] + 0, by_normal(Ozone ~ .), m = 3, seed = 1)
  long <- complete(imp, "long")
  file <- withr::local_tempfile(fileext = ".sas7bdat")
  haven::write_sas(
    data.frame(`_Imputation_` = long$.imp, long[names(imp$data)], check.names = FALSE),
    file
  )
  back <- read_imputed(file)
  expect_equal(back$m, 3)
  expect_equal(as.data.frame(back$data), imp$data, ignore_attr = TRUE)
  expect_equal(coef(pool_glm(back, Temp ~ .)), coef(pool_glm(imp, Temp ~ .)))
  expect_error(
    read_imputed(system.file("examples", "iris.sas7bdat", package = "haven")),
    class = "lacuna_error"
  )
})
