using System.IO.Compression;

namespace KerasCompat;

public sealed partial class NDArray
{
    /// <summary>Reads a NumPy <c>.npy</c> file. Pickled objects and structured dtypes are refused.</summary>
    public static NDArray Load(string path)
    {
        using FileStream file = File.OpenRead(path);
        return Npy.Read(file, file.Length, path);
    }

    /// <summary>Reads the arrays of a NumPy <c>.npz</c> archive, by name, if they unpack to at most <paramref name="maxBytes"/>.</summary>
    public static IReadOnlyDictionary<string, NDArray> LoadArchive(string path, long maxBytes = 8L << 30)
    {
        using ZipArchive archive = OpenArchive(path);
        double bytes = archive.Entries.Sum(entry => (double)entry.Length);
        if (bytes > maxBytes)
        {
            throw new InvalidDataException($"{path} unpacks to {bytes:F0} bytes, more than maxBytes, {maxBytes}.");
        }

        Dictionary<string, NDArray> arrays = [];
        foreach (ZipArchiveEntry entry in archive.Entries)
        {
            using Stream stream = entry.Open();
            string name = entry.FullName.EndsWith(".npy", StringComparison.Ordinal) ? entry.FullName[..^4] : entry.FullName;
            arrays[name] = Npy.Read(stream, entry.Length, $"{entry.FullName} in {path}", entry.Crc32);
        }

        return arrays;
    }

    /// <summary>Writes a NumPy <c>.npz</c> archive. If it fails, an earlier file stays as it was.</summary>
    public static void SaveArchive(string path, IReadOnlyDictionary<string, NDArray> arrays) => Replace(path, file =>
    {
        using ZipArchive archive = new(file, ZipArchiveMode.Create, leaveOpen: true);
        foreach ((string name, NDArray array) in arrays)
        {
            using Stream stream = archive.CreateEntry(name + ".npy", CompressionLevel.Fastest).Open();
            Npy.Write(stream, array);
        }
    });

    /// <summary>Writes a NumPy <c>.npy</c> file. If it fails, an earlier file stays as it was.</summary>
    public void Save(string path) => Replace(path, file => Npy.Write(file, this));

    private static ZipArchive OpenArchive(string path)
    {
        try
        {
            return ZipFile.OpenRead(path);
        }
        catch (InvalidDataException error)
        {
            throw new InvalidDataException($"{path} is not a whole .npz archive: {error.Message}", error);
        }
    }

    private static void Replace(string path, Action<FileStream> write)
    {
        string scratch = $"{path}.{Guid.NewGuid():N}.writing";
        FileStream file = File.Create(scratch);
        try
        {
            using (file)
            {
                write(file);
                file.Flush(flushToDisk: true);
            }

            File.Move(scratch, path, overwrite: true);
        }
        finally
        {
            File.Delete(scratch);
        }
    }
}
