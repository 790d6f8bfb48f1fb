"""Times MiniSom on a saved array, and saves its codebook there, for `severity_map`."""

import sys
import time

import numpy as np
from minisom import MiniSom

answers, size, epochs = np.load(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
som = MiniSom(size, size, answers.shape[1], random_seed=0)
som.pca_weights_init(answers)
start = time.process_time()
som.train_batch_offline(answers, epochs)
print(time.process_time() - start)
np.save(sys.argv[1], som.get_weights().reshape(size**2, -1))
