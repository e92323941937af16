/// <summary>The files that served_files.py has written, and Python's predictions for them.</summary>
internal static class Written
{
    public static string File(string name) => Path.Combine(Environment.GetEnvironmentVariable("FILES")!, name);

    public static string Keras2File(string name) => Path.Combine(Environment.GetEnvironmentVariable("KERAS2_FILES")!, name);

    public static (NDArray[] X, NDArray[] Y) Recorded(string stem)
    {
        IReadOnlyDictionary<string, NDArray> arrays = NDArray.LoadArchive(stem + ".npz");
        return (Starting('x'), Starting('y'));

        NDArray[] Starting(char letter) => [.. arrays.Keys.Where(key => key[0] == letter).Order().Select(key => arrays[key])];
    }

    public static void Agree(IReadOnlyList<NDArray> actual, IReadOnlyList<NDArray> expected)
    {
        Equal(actual.Count, expected.Count);
        foreach ((NDArray one, NDArray other) in actual.Zip(expected))
        {
            Equal(one.Shape, other.Shape);
            Close(one, other, 1e-5);
        }
    }

    public static void AgreesWithPython(IPredictor predictor, string stem)
    {
        (NDArray[] x, NDArray[] y) = Recorded(File(stem));
        foreach (Range rows in new[] { .., 1..2, 0..0 })
        {
            Agree(predictor.PredictAll(Array.ConvertAll(x, array => array[rows])), Array.ConvertAll(y, array => array[rows]));
        }
    }

    /// <summary>Checks a model's SavedModel, and then its ONNX file.</summary>
    public static void OnEachEngine(string name, Action<IPredictor> check, PredictorOptions? options = null)
    {
        foreach ((string suffix, string engine) in new[] { ("", "tensorflow"), (".onnx", "onnxruntime") })
        {
            using Predictor predictor = Predictor.Load(File(name + suffix), options: options);
            Equal(predictor.Engine, engine);
            check(predictor);
        }
    }

    /// <summary>A copy of a model's folder, to damage.</summary>
    public static string Copy(string name = "dense", string copyName = "copy é")
    {
        string source = File(name), copy = Scratch(copyName);
        foreach (string file in Directory.EnumerateFiles(source, "*", SearchOption.AllDirectories))
        {
            FileInfo target = new(Path.Combine(copy, Path.GetRelativePath(source, file)));
            target.Directory!.Create();
            System.IO.File.Copy(file, target.FullName);
        }

        return copy;
    }
}
