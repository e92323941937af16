using static Written;

/// <summary>What TensorFlow 1 wrote, and signatures that take or give bytes.</summary>
internal static class GraphCases
{
    [Case]
    public static void ServesVariablesTablesAndAssetsOfTensorFlow1()
    {
        foreach (string folder in new[] { "tf1_reference", "tf1_resource" })
        {
            using Predictor twice = Predictor.Load(File(folder)), counter = Predictor.Load(File(folder), "count"), lookup = Predictor.Load(File(folder), "lookup");
            Equal(twice.Predict(Vector(3)), Vector(6));
            Equal(lookup.Predict(NDArray.From(["fish", "cat"])), NDArray.From([1L, -1]));
            counter.Predict(NDArray.Full(1_000_000, 1f));
            Equal(counter.Predict(Vector(1)).Item<float>(), 1_000_001);
        }
    }

    [Case]
    public static void GivesTheAnswersOfTensorFlow115()
    {
        string[] records = Directory.GetFiles(File("tensorflow1"), "*.npz");
        Equal(records.Length, 7);
        foreach (string stem in records.Select(record => Path.ChangeExtension(record, null)))
        {
            (NDArray[] x, NDArray[] y) = Recorded(stem);
            foreach (string path in new[] { stem, stem + ".pb" }.Where(Path.Exists))
            {
                using Predictor predictor = Predictor.Load(path);
                Agree(predictor.PredictAll(x), y);
            }
        }
    }

    [Case]
    public static void AFrozenGraphWithOneEndNeedsNoNames()
    {
        using Predictor predictor = Predictor.Load(File("frozen_dense.pb"));
        (NDArray[] x, NDArray[] y) = Recorded(File("dense"));
        Equal(predictor.Engine, "tensorflow");
        Equal(predictor.Inputs.Single(), new TensorSpec("row", DType.Float32, [null, 4]));
        Equal(predictor.Outputs.Single().Shape, [null, 3]);
        Agree(predictor.PredictAll(x), y);
    }

    [Case]
    public static void AFrozenGraphTakesTheNamesOfItsEnds()
    {
        string path = File("frozen_fork.pb");
        Throws<ArgumentException>(() => Predictor.Load(path, outputs: ["more"]), "no node \"more\"", "less");
        Throws<ArgumentException>(() => Predictor.Load(path, outputs: ["halves:2"]), "no tensor halves:2");
        Throws<ArgumentException>(() => Predictor.Load(path, inputs: ["a"], outputs: ["less"]), "also need the inputs [b]");
        Throws<ArgumentException>(() => Predictor.Load(path), "not frozen", "weight");

        using Predictor ordered = Predictor.Load(path, inputs: ["b", "a:0"], outputs: ["less", "halves:1"]);
        Same(ordered.PredictAll([Vector(1, 2), Vector(10, 20)]), [Vector(9, 18), Vector(40)]);
        using Predictor unordered = Predictor.Load(path, outputs: ["less"]);
        Throws<ArgumentException>(() => unordered.Predict([Vector(1), Vector(2)]), "by name");
        using Predictor tail = Predictor.Load(path, inputs: ["doubled"], outputs: ["halves"]);
        Equal(tail.Predict(Vector(7, 8)), Vector(7));
        using Predictor lookup = Predictor.Load(path, outputs: ["number"]);
        Equal(lookup.Predict(NDArray.From(["red"])), NDArray.From([4]));
    }

    [Case]
    public static void BytesGoInAndOutUnchanged()
    {
        using Predictor encode = Open("encode"), decode = Open("decode"), parse = Open("parse");
        NDArray pixels = NDArray.From([.. Enumerable.Range(0, 60).Select(i => (byte)(4 * i))], 4, 5, 3);
        byte[] png = encode.Predict(pixels).ToBytes().Single();
        Same<byte>(png[..4], [0x89, .. "PNG"u8]);
        Equal(decode.Predict(NDArray.FromBytes(png)), pixels);
        Equal(parse.Predict(NDArray.FromBytes(System.IO.File.ReadAllBytes(File("example.bin")))), Vector(-1.5f));

        static Predictor Open(string signature) => Predictor.Load(File("bytes"), signature);
    }
}
