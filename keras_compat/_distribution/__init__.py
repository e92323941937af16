"""How an adopted model runs under a `tf.distribute` strategy."""
