/// <summary>What each release wrote, with tests/fixtures/write.cs, still opens whole.</summary>
internal static class ReleasedFileCases
{
    [Case]
    public static void ModelsAndExportsOpenAndTrainOn()
    {
        string[] releases = Directory.GetDirectories(Environment.GetEnvironmentVariable("FIXTURES")!, "release-*");
        That(releases.Length > 0);
        CustomObjects known = new() { { nameof(Affine), config => new Affine((int)config["units"]!) } };
        foreach (string folder in releases)
        {
            IReadOnlyDictionary<string, NDArray> expected = NDArray.LoadArchive(Path.Combine(folder, "expected.npz"));
            foreach (string name in (string[])["oneblob", "csharp_layer"])
            {
                using Model model = Model.Load(Path.Combine(folder, $"{name}.keras"), known);
                Close(model.Predict(expected["x"]), expected[name], 1e-5);
                model.Fit(expected["x"], expected["y"], batchSize: 4, shuffle: false, verbose: 0);
                Close(model.Predict(expected["x"]), expected[$"{name}_after_an_epoch"], 1e-5);
            }

            using Predictor served = Predictor.Load(Path.Combine(folder, "export"));
            Close(served.PredictAll(new Dictionary<string, NDArray> { ["point"] = expected["x"] })["value"], expected["oneblob"], 1e-5);
        }
    }

    [Case]
    public static void OnnxFilesServeTextsAndRecords()
    {
        string[] releases = [.. Directory.GetDirectories(Environment.GetEnvironmentVariable("FIXTURES")!, "release-*").Order().Skip(1)];
        That(releases.Length > 0);
        foreach (string folder in releases)
        {
            IReadOnlyDictionary<string, NDArray> expected = NDArray.LoadArchive(Path.Combine(folder, "expected_from_python.npz"));
            using Predictor moods = Predictor.Load(Path.Combine(folder, "pretrained.onnx")), fares = Predictor.Load(Path.Combine(folder, "records.onnx"));
            Close(moods.Predict(expected["texts"]), expected["pretrained"], 1e-4);
            Equal(moods.Classify(expected["texts"])[1].Name, "sad");
            Close(
                fares.PredictRecords([
                    new { Km = (double?)1.5, City = "Lyon", Start = new DateTime(2024, 1, 1, 8, 30, 0) },
                    new { Km = (double?)null, City = "Cork", Start = new DateTime(2024, 1, 8, 15, 30, 0) },
                ]),
                expected["records"],
                1e-4);
        }
    }

    [Case]
    public static void LambdasThatShareASavedNameAreSuppliedByLayerName()
    {
        IReadOnlyDictionary<string, NDArray> expected = NDArray.LoadArchive(OfFirstRelease("parts_expected.npz"));
        using Model model = Model.Load(OfFirstRelease("parts_lambdas.keras"), new() { { "twice", x => x * 2 }, { "square", x => x * x } });
        Close(model.Predict(expected["x"]), expected["lambdas"], 1e-5);
    }

    [Case]
    public static void AFileFromBeforeHeldPartsWereSavedLoadsAndSaysWhatItLacks()
    {
        IReadOnlyDictionary<string, NDArray> expected = NDArray.LoadArchive(OfFirstRelease("parts_expected.npz"));
        using Model loaded = Model.Load(OfFirstRelease("parts_held.keras"), new() { { nameof(Tied), _ => new Tied() } });
        using Tied fresh = new();
        fresh.EnsureBuilt([[null, 2]]);
        string warned = PythonEscape.Evaluate<string>(
            "lambda m, path: [(catching := __import__('warnings').catch_warnings(record=True, action='always')), (seen := catching.__enter__()), "
            + "m.load_weights(path), catching.__exit__(), ' '.join(str(w.message) for w in seen)][-1]",
            fresh,
            OfFirstRelease("parts_held.weights.h5"));
        That(warned.Contains("pair_Own") && warned.Contains("scale") && warned.Contains("spare"), warned);
        foreach (Model model in (Model[])[loaded, fresh])
        {
            Close(model.Predict(expected["x"]), expected["held"], 1e-5);
        }

        loaded.Fit(expected["x"], expected["x"], verbose: 0);
        string path = Scratch("again.weights.h5");
        loaded.SaveWeights(path);
        fresh.LoadWeights(path);
        Equal(fresh.Predict(expected["x"]), loaded.Predict(expected["x"]));
    }

    private static string OfFirstRelease(string name) => Path.Combine(Environment.GetEnvironmentVariable("FIXTURES")!, "release-0.1", name);

    private sealed record Pair(Layer Shared, Layer Own);

    private sealed class Block(Pair pair) : Layer
    {
        private readonly Variable scale = new(NDArray.Scalar(3f));

        protected override Tensor Call(Tensor input, bool training) => scale * pair.Own.Apply(pair.Shared.Apply(input));
    }

    private sealed class Tied : Model
    {
        private readonly Layer block;
        private readonly Layer shared = Layers.Dense(2);
        private readonly Optimizer spare = "adam";

        public Tied() => block = new Block(new(shared, Layers.Dense(2, kernelInitializer: "ones")));

        protected override Tensor Call(Tensor input, bool training) => shared.Apply(block.Apply(input));
    }

    private sealed class Affine(int units) : Layer
    {
        private Variable? kernel;

        protected override void Build(Shape inputShape) => kernel = AddWeight((inputShape[^1], units));

        protected override Tensor Call(Tensor input, bool training) => Ops.Matmul(input, kernel!);
    }
}
