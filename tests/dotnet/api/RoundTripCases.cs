using System.Text.Json.Nodes;

/// <summary>What is saved loads with the same predictions and training state, or is refused when it is saved.</summary>
internal static class RoundTripCases
{
    private const int Width = 3;

    private static readonly string[] Awkward = ["plain", "two words", "größe 日本", "a.b", "run [1]", "it's #1 100%"];

    // TensorFlow's graphs take only these characters in a layer's name.
    private static readonly string[] Names = ["a.b", "a-b", "x>y", "vars", "layers", "held_parts", "lambda_0_0", "relu", "Dense"];
    private static readonly string[] Words = ["a", "b c", "two\nlines", "cr\r", "\u0085", "\u2028", "é💩", "nul\0", " "];
    private static readonly string[] Formats = [".keras", ".h5", ".weights.h5", "stream"];

    [Case]
    public static void RandomModelsResumeOrAreRefused()
    {
        HashSet<string> resumed = [];
        for (int seed = 0; seed < 3; seed++)
        {
            Random random = new(seed);
            (Model model, CustomObjects known) = RandomModel(seed);
            NDArray[] x = [Noise(Words.Length, Width), NDArray.From(Words)];
            NDArray y = Noise(Words.Length, Width)[new Slice(step: -1)];
            model.TrainOnBatch(x, y);
            Dictionary<string, Model> copies = [];
            foreach (string format in Formats)
            {
                string path = Path.Combine(Directory.CreateDirectory(Scratch(Pick(Awkward, random))).FullName, Pick(Awkward, random) + format);
                if (TrySave(model, path))
                {
                    copies[format] = Reopen(path, known, seed);
                }
            }

            NDArray before = model.Predict(x);
            model.TrainOnBatch(x, y);
            foreach ((string format, Model copy) in copies)
            {
                PythonEscape.Evaluate<bool?>("lambda m: setattr(m, 'run_eagerly', True)", copy); // which an .h5 file does not record
                Equal(copy.Predict(x), before, $"seed {seed}, {format}");
                copy.TrainOnBatch(x, y);
                Same(copy.GetWeights(), model.GetWeights(), $"seed {seed}, {format}, a step later");
            }

            resumed.UnionWith(copies.Keys);
        }

        That(resumed.IsSupersetOf(Formats.Except([".h5"])), $"only [{string.Join(", ", resumed)}] were ever accepted");
    }

    private static bool TrySave(Model model, string path)
    {
        try
        {
            if (path.EndsWith("stream", StringComparison.Ordinal))
            {
                using FileStream file = File.Create(path);
                model.Save(file);
            }
            else
            {
                (IsWeights(path) ? (Action<string>)model.SaveWeights : model.Save)(path);
            }

            return true;
        }
        catch (ArgumentException)
        {
            That(!File.Exists(path) || new FileInfo(path).Length == 0);
            return false;
        }
    }

    private static Model Reopen(string path, CustomObjects known, int seed)
    {
        if (!IsWeights(path))
        {
            using FileStream file = File.OpenRead(path);
            return Path.HasExtension(path) ? Model.Load(path, known) : Model.Load(file, known);
        }

        Model fresh = RandomModel(seed).Model;
        fresh.GetOptimizer().Build(fresh.TrainableWeights);
        fresh.LoadWeights(path);
        return fresh;
    }

    private static bool IsWeights(string path) => path.EndsWith(".weights.h5", StringComparison.Ordinal);

    private static T Pick<T>(T[] choices, Random random) => random.GetItems(choices, 1)[0];

    /// <summary>The same architecture for the same seed, with fresh weights.</summary>
    private static (Model Model, CustomObjects Known) RandomModel(int seed)
    {
        Random random = new(seed);
        Loss loss = Loss.From((yTrue, yPred) => Ops.Mean(Ops.Abs(yTrue - yPred), axis: -1), "absolute");
        Activation bent = Activation.From(x => Ops.Tanh(x) / 2, "tanh");
        CustomObjects known = new() { { "absolute", loss }, { "tanh", bent }, { nameof(Mixer), config => new Mixer((int)config["depth"]!) } };
        Func<string?, Layer>[] makers =
        [
            name => Layers.Dense(Width, bent, name: name),
            name => Layers.Dropout(0.3, name: name),
            name => Layers.BatchNormalization(name: name),
            name => new Mixer(random.Next(1, 3), name),
            name => new Sequential(Layers.Input(Width), new Mixer(1, name), Shift(null)),
            Shift,
        ];
        random.Shuffle(makers);
        string[] names = [.. Names.OrderBy(_ => random.Next())];
        Layer[] layers = [.. makers.Take(4).Select((make, i) => make(random.Next(3) == 0 ? null : names[i]))];

        Tensor numbers = Layers.Input(Width), words = Layers.Input([], "string"), output = numbers;
        foreach (Layer layer in (Layer[])[Layers.Dense(Width), .. layers, Pick(layers, random)])
        {
            output = layer.Apply(output);
        }

        Tensor ids = Layers.StringLookup(vocabulary: [.. Words.Where(_ => random.Next(2) == 0), "z"]).Apply(words);
        Model model = new([numbers, words], output + Layers.Embedding(Words.Length + 2, Width).Apply(ids), names[^1]);
        model.Compile(Pick<string>(["adam", "rmsprop"], random), loss, runEagerly: true);
        return (model, known);

        Layer Shift(string? name)
        {
            int amount = random.Next(100);
            Layer shift = Layers.Lambda(x => x + (amount / 100.0), name: name);
            known.Add(shift.Name, shift);
            return shift;
        }
    }

    /// <summary>Has a part of each kind, in each kind of place.</summary>
    private sealed class Mixer(int depth, string? name = null) : Layer(name)
    {
        private readonly Layer gate = Layers.Dense(Width, "sigmoid");
        private readonly List<HeldPartCases.Boxed> stack = [.. Enumerable.Range(0, depth).Select(_ => new HeldPartCases.Boxed(Layers.Dense(Width)))];
        private readonly (Variable Scale, SeedGenerator Seeds) loose = (new(NDArray.Scalar(1f)), Ops.Random.SeedGenerator());
        private Variable? bias;

        public override JsonObject GetConfig()
        {
            JsonObject config = base.GetConfig();
            config["depth"] = depth;
            return config;
        }

        protected override void Build(Shape inputShape) => bias = AddWeight(Width);

        protected override Tensor Call(Tensor input, bool training)
        {
            Tensor mixed = (loose.Scale * gate.Apply(input) * stack.Aggregate(input, (x, boxed) => boxed.Inner.Apply(x))) + bias!;
            return training ? mixed + Ops.Random.Uniform(Width, seed: loose.Seeds) : mixed;
        }
    }
}
