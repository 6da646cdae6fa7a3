# lacuna beside published results, as a section of the validation page. The figures and the fits
# are the tests' own. Source this from the top of the repository, with lacuna attached.

# The lines of Markdown, or `NULL` without the reference data.
published_lines <- function(folder = Sys.getenv("LACUNA_SHARED", "../shared")) {
  if (!dir.exists(file.path(folder, "data"))) {
    return(NULL)
  }
  path <- function(name) file.path(folder, "data", name)
  shared <- new.env()
  sys.source("tests/testthat/helper-published.R", shared)
  source_rows <- function(source, comparisons) {
    table <- do.call(rbind, lapply(comparisons, function(compare) compare(path)))
    quantities <- split(table, factor(table$quantity, unique(table$quantity)))
    paste("|", source, vapply(quantities, published_cells, "", shared$decimals))
  }
  sources <- shared$published_sources
  c(
    published_header,
    "| source | quantity | figure | published | lacuna | rule | gap | agree |",
    "|---|---|---|--:|--:|---|--:|---|",
    unlist(Map(source_rows, names(sources), sources), use.names = FALSE),
    published_footer
  )
}

# One quantity's cells, which show the figure with the largest gap.
published_cells <- function(rows, decimals) {
  worst <- rows[which.max(rows$gap), ]
  agreeing <- sum(rows$gap <= 1)
  sprintf(
    "| %s | %s | %s | %.*f | %s | %.2f | %s |",
    worst$quantity,
    worst$figure,
    sub("^(-?)[.]", "\\10.", worst$printed),
    decimals(worst$printed) + if (worst$rule == "digits") 2L else 0L,
    worst$ours,
    worst$rule,
    worst$gap,
    sprintf(if (agreeing == nrow(rows)) "yes, %d of %d" else "**%d of %d**", agreeing, nrow(rows))
  )
}

published_header <- c(
  "## Published results",
  "",
  "The gap is a difference as a share of what its rule allows, so figures agree up to a gap of 1.",
  "A row that covers several figures shows the one with the largest gap.",
  "",
  "| rule | for | allows |",
  "|---|---|---|",
  "| digits | the same data and imputations | half of the last printed digit |",
  "| inputs | a table pooled from printed variances | that, and the effect of their rounding |",
  "| EM | estimates printed beyond the point where EM stopped | a relative 0.00001 |",
  "| random | new imputations | half a digit, and three Monte Carlo errors of the difference |",
  ""
)

published_footer <- c(
  "",
  "A Monte Carlo error is lacuna's jackknife, scaled to allow for the published run's imputations",
  "too: 10, or 5,000 in the trial. The default methods get the seminar's predictors, and match",
  "where it draws from a normal distribution. A bold row has figures outside its rule.",
  "",
  "- UCLA: the multiple imputation seminar of UCLA's Office of Advanced Research Computing, in",
  "  Stata, on its sample of High School and Beyond.",
  "- Stata: StataCorp's fictional heart data with 20 stored imputations, and the output for them",
  "  in the README of the R package mice.mcerror.",
  "- Bartlett: Stata's output in Jonathan Bartlett's missing data course (Oslo 2019), on the US",
  "  NCHS's NHANES 1999-2000, with his 10 imputations.",
  "- CAMIS: the PSI CAMIS project's comparison of rbmi and SAS macros, on the DIA working group's",
  "  antidepressant trial. The estimate is drug minus placebo at the last visit.",
  "- Schafer: the guide to his package norm2, on Ryan and Joiner's cholesterol data.",
  "- SAS: the fitness example of PROC MI, whose figures were read at second hand."
)
