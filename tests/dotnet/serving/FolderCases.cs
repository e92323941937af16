internal static class FolderCases
{
    private const string Graph = "saved_model.pb", Index = "variables/variables.index", Values = "variables/variables.data-00000-of-00001";

    [Case]
    public static void RefusesWhatIsNoSavedModel()
    {
        Throws<FileNotFoundException>(() => Predictor.Load("nowhere"), "nowhere");
        Refused(Directory.CreateDirectory(Scratch("empty")).FullName, Graph);
        Refused(Written.File("dense.keras"), "Model.Load");
        Refused(Changed(Graph, _ => File.ReadAllBytes(Written.File("dense.keras"))), Graph);
    }

    [Case]
    public static void RefusesAFileThatIsMissingOrCutShort()
    {
        foreach (string name in new[] { Graph, Index, Values })
        {
            Refused(Changed(name, _ => []));
            Refused(Changed(name, bytes => bytes[..(bytes.Length / 10)]));
            string folder = Written.Copy();
            File.Delete(Path.Combine(folder, name));
            Refused(folder);
        }

        Refused(Changed(Graph, bytes => bytes[..^1]), "truncated");
        Refused(Changed(Values, bytes => [(byte)~bytes[0], .. bytes[1..]]), "damaged");
    }

    [Case]
    public static void ADamagedGraphNeverEndsTheProcess()
    {
        Random random = new(0);
        for (int trial = 0; trial < 40; trial++)
        {
            string folder = Changed(Graph, bytes =>
            {
                bytes[random.Next(bytes.Length)] ^= (byte)(1 << random.Next(8));
                return bytes;
            });
            try
            {
                using Predictor predictor = Predictor.Load(folder);
                predictor.Predict(Noise(1, 4));
            }
            catch (Exception error) when (error is ArgumentException or KerasException)
            {
            }
        }
    }

    [Case]
    public static void ReachesOutsideOnlyIfAllowed()
    {
        Refused(Written.File("reader"), "ReadFile", "safeMode: false");
        string note = Scratch("note.txt");
        File.WriteAllText(note, "hello");
        using Predictor reader = Predictor.Load(Written.File("reader"), safeMode: false);
        That(reader.Predict(NDArray.Scalar(note)).Equals("hello"));

        string folder = Written.Copy();
        File.Delete(Path.Combine(folder, Values));
        File.CreateSymbolicLink(Path.Combine(folder, Values), Path.Combine(Written.File("dense"), Values));
        Refused(folder, "link");
        Predictor.Load(folder, safeMode: false).Dispose();
    }

    [Case]
    public static void NeedsTheFolderOnlyToLoad()
    {
        string folder = Written.Copy();
        using Predictor predictor = Predictor.Load(folder + Path.DirectorySeparatorChar);
        Directory.Delete(folder, recursive: true);
        Equal(predictor.Predict(Noise(10_000, 4)).Shape, (10_000, 3));
    }

    private static string Changed(string name, Func<byte[], byte[]> change)
    {
        string folder = Written.Copy(), path = Path.Combine(folder, name);
        File.WriteAllBytes(path, change(File.ReadAllBytes(path)));
        return folder;
    }

    private static void Refused(string folder, params string[] words) => Throws<ArgumentException>(() => Predictor.Load(folder), [folder, .. words]);
}
