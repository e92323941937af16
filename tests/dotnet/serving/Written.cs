/// <summary>The files that test_serving.py has written, and Python's predictions for them.</summary>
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

    /// <summary>A copy of the dense model's folder, to damage.</summary>
    public static string Copy()
    {
        string source = File("dense"), copy = Scratch("copy é");
        foreach (string file in Directory.EnumerateFiles(source, "*", SearchOption.AllDirectories))
        {
            FileInfo target = new(Path.Combine(copy, Path.GetRelativePath(source, file)));
            target.Directory!.Create();
            System.IO.File.Copy(file, target.FullName);
        }

        return copy;
    }
}
