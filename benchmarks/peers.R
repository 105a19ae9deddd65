# The R peers. peers.py writes their input, and reads what they print.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(glmnet))
set.seed(1)
family <- function(y) if (nlevels(y) == 2) "binomial" else "multinomial"

if (arguments[1] == "csv") {
  study <- data.table::fread(arguments[2])
  y <- factor(study$status)
  saveRDS(cv.glmnet(as.matrix(study[, -(1:2)]), y, family = family(y), nfolds = 5), arguments[3])
  quit()
}

input <- file(arguments[2], "rb")
shape <- readBin(input, "double", 3)
y <- factor(readBin(input, "double", shape[1]))
both <- matrix(readBin(input, "double", (shape[1] + shape[2]) * shape[3]), ncol = shape[3])
colnames(both) <- paste0("x", seq_len(shape[3]))
x <- both[seq_len(shape[1]), ]
new <- both[-seq_len(shape[1]), , drop = FALSE]

if (arguments[1] == "time") {
  times <- c()
  while (sum(times) < 1.5) {
    times <- c(times, system.time(cv.glmnet(x, y, family = family(y), nfolds = 5))[["elapsed"]])
  }
  cat(median(times))
  quit()
}

report <- function(probabilities, size) cat(size, t(probabilities), "\n")

net <- cv.glmnet(x, y, family = family(y), alpha = 0.5, nfolds = 5)
p <- drop(predict(net, new, s = "lambda.min", type = "response"))
used <- predict(net, s = "lambda.min", type = "nonzero")
report(if (nlevels(y) == 2) cbind(1 - p, p) else p, length(unique(unlist(used))))

data <- list(x = t(x), y = y)
invisible(capture.output({
  centroids <- pamr::pamr.train(data)
  folds <- pamr::pamr.cv(centroids, data, nfold = 5)
}))
best <- max(which(folds$error == min(folds$error)))
p <- pamr::pamr.predict(centroids, t(new), centroids$threshold[best], type = "posterior")
report(p, centroids$nonzero[best])

forest <- ranger::ranger(x = x, y = y, probability = TRUE, num.threads = 1)
report(predict(forest, new)$predictions[, levels(y)], shape[3])
