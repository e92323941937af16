using System.Globalization;
using Microsoft.Win32.SafeHandles;

namespace KerasCompat.AspNetCore;

/// <summary>
/// What one look at a model's path finds. Two looks are equal if nothing changed between them. Unlike the system's
/// notifications, looking works through links and on mounted volumes.
/// </summary>
/// <param name="Location">The file or folder to load.</param>
/// <param name="Version">The number of its folder, if the path holds numbered versions.</param>
/// <param name="Stamp">A hash of its files, or 0 if they cannot be read.</param>
internal readonly record struct ModelFiles(string Location, long? Version, int Stamp)
{
    private const int Samples = 16, SampleBytes = 1024;

    private static readonly string[] SavedModelParts = ["variables", "assets", "assets.extra"];

    public static ModelFiles At(string path)
    {
        (string location, long? version) = (path, null);
        try
        {
            (location, version) = NewestIn(path);
            HashCode stamp = default;
            foreach (string file in PartsOf(location).Order(StringComparer.Ordinal))
            {
                Add(ref stamp, file);
            }

            return new(location, version, stamp.ToHashCode());
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            return new(location, version, 0); // loading it tells the cause
        }
    }

    /// <summary>TensorFlow Serving's layout, in which a version's folder may also hold one ONNX file.</summary>
    private static (string Location, long? Version) NewestIn(string path)
    {
        if (!Directory.Exists(path) || File.Exists(Path.Combine(path, SavedModelFolder.GraphFile))
            || Directory.GetDirectories(path).MaxBy(NumberOf) is not string newest || NumberOf(newest) is not long version)
        {
            return (path, null);
        }

        return (Directory.GetFiles(newest, "*.onnx") is [string only] ? only : newest, version);

        static long? NumberOf(string folder) => long.TryParse(Path.GetFileName(folder), NumberStyles.None, CultureInfo.InvariantCulture, out long number) ? number : null;
    }

    private static IEnumerable<string> PartsOf(string location) =>
        Directory.Exists(location)
            ? SavedModelParts.Select(part => Path.Combine(location, part)).Where(Directory.Exists).SelectMany(Directory.GetFiles)
                .Append(Path.Combine(location, SavedModelFolder.GraphFile))
            : new[] { location + ".data", location + "_data" }.Where(File.Exists).Append(location); // the usual names of external weights

    /// <summary>Some of the content counts too: a retrained model is as long as the old one, and a copy can keep any date.</summary>
    private static void Add(ref HashCode stamp, string path)
    {
        using SafeFileHandle file = File.OpenHandle(path, share: FileShare.ReadWrite | FileShare.Delete);
        long length = RandomAccess.GetLength(file);
        stamp.Add((path, length, File.GetLastWriteTimeUtc(file)));
        Span<byte> sample = stackalloc byte[SampleBytes];
        for (long offset = 0; offset < length; offset += Math.Max(SampleBytes, length / Samples))
        {
            stamp.AddBytes(sample[..RandomAccess.Read(file, sample, offset)]);
        }
    }
}
