// A small GAN learns to draw digits, in a loop with two models and two optimizers.
//
//   keras-compat run examples/gan.cs [EPOCHS]
using KerasCompat;

const int Latent = 16, BatchSize = 64;
int epochs = 100;
if (args.Length > 0 && !int.TryParse(args[0], out epochs))
{
    Console.Error.WriteLine($"Expected a number of epochs. Received: {args[0]}");
    return 2;
}

Utils.SetRandomSeed(0);
var (digits, _) = Datasets.LoadDigits();
Dataset images = Dataset.From(digits.X).Map(image => Ops.Cast(image, DType.Float32) / 255).Shuffle().Batch(BatchSize, dropRemainder: true);

using var generator = new Sequential(
    Layers.Input(Latent), Layers.Dense(128), Layers.LeakyReLU(0.2), Layers.Dense(64, activation: "sigmoid"), Layers.Reshape((8, 8)));
using var critic = new Sequential(Layers.Input(8, 8), Layers.Flatten(), Layers.Dense(128), Layers.LeakyReLU(0.2), Layers.Dense(1));
Optimizer forGenerator = Optimizers.Adam(2e-3, beta1: 0.5), forCritic = Optimizers.Adam(2e-3, beta1: 0.5);
Loss entropy = Losses.BinaryCrossentropy(fromLogits: true);

var step = Graph.CompileAll(inputs =>
{
    using var tape = new GradientTape(persistent: true);
    Tensor drawn = generator.Apply(Ops.Random.Normal((BatchSize, Latent)), training: true);
    Tensor onReal = critic.Apply(inputs[0], training: true), onDrawn = critic.Apply(drawn, training: true);
    Tensor criticLoss = entropy.Apply(Ops.OnesLike(onReal), onReal) + entropy.Apply(Ops.ZerosLike(onDrawn), onDrawn);
    Tensor generatorLoss = entropy.Apply(Ops.OnesLike(onDrawn), onDrawn);
    forCritic.Apply(tape.Gradient(criticLoss, critic.TrainableWeights), critic.TrainableWeights);
    forGenerator.Apply(tape.Gradient(generatorLoss, generator.TrainableWeights), generator.TrainableWeights);
    return [criticLoss, generatorLoss];
});

var curves = new Curves("epoch");
for (int epoch = 1; epoch <= epochs; epoch++)
{
    using var scope = new DisposeScope();
    Tensor[][] losses = [.. images.Select(batch => step([batch.X]))];
    double criticLoss = losses.Average(pair => pair[0].Item<float>()), generatorLoss = losses.Average(pair => pair[1].Item<float>());
    curves.Add("critic", epoch, criticLoss);
    curves.Add("generator", epoch, generatorLoss);
    Console.WriteLine($"epoch {epoch}: critic {criticLoss:F3}, generator {generatorLoss:F3}");
}

// Sixty-four drawings, side by side in a square.
NDArray drawings = generator.Predict(Ops.Random.Normal((64, Latent)).ToNDArray());
string output = Directory.CreateDirectory("output").FullName;
Utils.SaveImage(Path.Combine(output, "gan.png"), drawings.Reshape(8, 8, 8, 8).Transpose(0, 2, 1, 3).Reshape(64, 64));
curves.Plot(Path.Combine(output, "gan_losses.png"), ["critic", "generator"]);
Console.WriteLine($"wrote gan.png and gan_losses.png to {output}");
return 0;
