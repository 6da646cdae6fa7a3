# A paragraph for a paper, with only what the result shows to have been done.
methods_paragraph <- function(x, summary, judged, pooled) {
  counts <- attr(summary, "rows")
  rows <- sum(counts)
  incomplete <- summary[summary$missing > 0, ]
  if (nrow(incomplete) == 0) {
    return(sprintf("None of the %s had a missing value.", plural(rows, "row")))
  }
  c(
    sprintf(
      "Of %s, %s (%s) had at least one missing value.",
      plural(rows, "observation"),
      count_of(rows - counts[1]),
      percent(1 - counts[1] / rows)
    ),
    sprintf(
      "Values were missing in %s of %s, most often in %s (%s).",
      count_of(nrow(incomplete)),
      plural(nrow(summary), "variable"),
      incomplete$column[which.max(incomplete$share)],
      percent(max(incomplete$share))
    ),
    if (is.na(x$seed)) {
      sprintf("We used %s.", plural(x$m, "imputed data set"))
    } else {
      c(imputing_words(x), mixing_words(x, judged))
    },
    if (!is.null(pooled)) {
      c(
        "The analysis was fitted to each data set, and the estimates pooled by Rubin's rules.",
        if (any(is.finite(pooled$pooled$dfcom))) "Degrees of freedom followed Barnard and Rubin.",
        sprintf("The largest fraction of missing information was %.2g.", max(pooled$pooled$fmi))
      )
    }
  )
}

imputing_words <- function(x) {
  filled <- cell_counts(x) > 0
  derived <- filled & startsWith(x$method, "~")
  modelled <- filled & !derived
  methods <- x$method[modelled]
  predictors <- names(x$imp)[colSums(x$predictorMatrix > 0) > 0]
  c(
    sprintf(
      "%s created %s %s, with the R package lacuna %s.",
      if (NROW(x$deltas) || isTRUE(x$setup$indicators) || "reference" %in% methods) {
        "We"
      } else {
        "Assuming that they were missing at random, we"
      },
      plural(x$m, "imputed data set"),
      if (all(methods %in% c("joint_normal", "reference"))) {
        "by data augmentation"
      } else {
        "by chained equations"
      },
      format(x$version)
    ),
    used_words(names(x$imp)[modelled], model_words(x, paper_words)[modelled]),
    if (length(predictors)) sprintf("The imputation models drew on %s.", listed(predictors, 20)),
    if (any(derived)) {
      sprintf("We computed %s from the imputed values.", listed(names(x$imp)[derived]))
    },
    cluster_words(x),
    compatible_words(x),
    structure_words(x)
  )
}

structure_words <- function(x) {
  controls <- unlist(lapply(x$setup$rules, function(rule) names(c(rule$controls, rule$own_bounds))))
  c(
    if (NROW(x$deltas)) {
      sprintf(
        "Imputations of %s were adjusted by a delta, as missing not at random.",
        listed(x$deltas$column)
      )
    },
    if (isTRUE(x$setup$indicators)) {
      "Each model included whether the other variables were missing (Tompsett and others 2018)."
    },
    if ("when" %in% controls) "Conditional variables were imputed only where they applied.",
    if (any(c("lower", "upper") %in% controls)) "Imputed values were drawn within their bounds.",
    if (length(x$setup$groups)) {
      sprintf("Imputation was done separately by %s.", listed(x$setup$groups))
    },
    if (has_sampling_weights(x$setup)) "The models used the sampling weights."
  )
}

mixing_words <- function(x, judged) {
  if (NROW(judged) == 0) {
    return(
      if (x$one_pass && !"reference" %in% x$method) {
        "One pass through the variables was enough, as no iteration was needed."
      }
    )
  }
  ran <- if (x$one_pass) {
    sprintf(
      "After a burn-in of %s, each imputation took %s more",
      plural(x$joint[[1]]$burnin, "step"),
      count_of(x$joint[[1]]$spacing)
    )
  } else {
    sprintf(
      "Each chain ran for %s%s",
      if (length(x$monitors) > 1) "up to " else "",
      plural(x$iteration, "iteration")
    )
  }
  verdict <- if (all(judged$mixed)) {
    "and autocorrelations showed that the chains had mixed"
  } else {
    paste("but the chains had not mixed for", listed(unmixed_columns(judged)))
  }
  paste0(ran, ", ", verdict, ".")
}
