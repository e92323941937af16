using System.IO.Compression;

namespace KerasCompat;

public sealed partial class NDArray
{
    /// <summary>Reads a NumPy <c>.npy</c> file. Pickled objects and structured dtypes are refused.</summary>
    /// <param name="path">The file.</param>
    /// <returns>The array.</returns>
    /// <exception cref="FileNotFoundException">There is no such file.</exception>
    /// <exception cref="InvalidDataException">The file is damaged, too large, or not of this format.</exception>
    public static NDArray Load(string path)
    {
        using FileStream file = File.OpenRead(path);
        return Npy.Read(file, file.Length, path);
    }

    /// <summary>Reads the arrays of a NumPy <c>.npz</c> archive, by name, if they unpack to at most <paramref name="maxBytes"/>.</summary>
    /// <param name="path">The file.</param>
    /// <param name="maxBytes">The most that the archive may unpack to.</param>
    /// <returns>The arrays, by name.</returns>
    /// <exception cref="FileNotFoundException">There is no such file.</exception>
    /// <exception cref="InvalidDataException">The file is damaged, too large, or not of this format.</exception>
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
    /// <param name="path">The file.</param>
    /// <param name="arrays">The arrays, by name.</param>
    /// <exception cref="IOException">The file cannot be written whole.</exception>
    /// <exception cref="UnauthorizedAccessException">The file or its folder is read-only.</exception>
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
    /// <param name="path">The file.</param>
    /// <exception cref="IOException">The file cannot be written whole.</exception>
    /// <exception cref="UnauthorizedAccessException">The file or its folder is read-only.</exception>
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

    /// <summary>Like an ordinary write, it follows a link, keeps the file's mode, and is refused by a file that is read-only.</summary>
    private static void Replace(string path, Action<FileStream> write)
    {
        FileSizeLimit.ReportAsError();
        FileInfo given = new(path);
        FileSystemInfo target = given.LinkTarget is null ? given : given.ResolveLinkTarget(returnFinalTarget: true)!;
        if (target.Exists)
        {
            File.OpenHandle(target.FullName, access: FileAccess.Write, share: FileShare.ReadWrite | FileShare.Delete).Dispose();
        }

        string scratch = Path.Combine(Path.GetDirectoryName(target.FullName)!, $"{Guid.NewGuid():N}.writing");
        FileStream file = File.Create(scratch);
        try
        {
            using (file)
            {
                if (target.Exists && !OperatingSystem.IsWindows())
                {
                    File.SetUnixFileMode(file.SafeFileHandle, target.UnixFileMode);
                }

                write(file);
                file.Flush(flushToDisk: true);
            }

            File.Move(scratch, target.FullName, overwrite: true);
        }
        catch (ArgumentOutOfRangeException error)
        {
            // This is how .NET reports a limit on the size of files.
            throw new IOException($"The file would be too large, so {path} was left as it was.", error);
        }
        finally
        {
            File.Delete(scratch);
        }
    }
}
