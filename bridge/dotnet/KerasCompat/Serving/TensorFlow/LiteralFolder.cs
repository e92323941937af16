namespace KerasCompat;

/// <summary>
/// A name for a folder that TensorFlow takes literally. It looks for variables with a pattern, so it would
/// miss those under <c>run [1]</c>. Such a folder is reached through a link, for as long as this lives.
/// </summary>
internal sealed class LiteralFolder : IDisposable
{
    private readonly DirectoryInfo? scratch;

    public LiteralFolder(string? folder)
    {
        Location = folder;
        if (folder is null || !IsPattern(folder))
        {
            return;
        }

        try
        {
            scratch = IsPattern(Path.GetTempPath()) ? throw new IOException("The temporary folder has one too.") : Directory.CreateTempSubdirectory("keras-compat-");
            Location = Directory.CreateSymbolicLink(Path.Combine(scratch.FullName, "model"), folder).FullName;
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            Dispose();
            throw new IOException(
                $"TensorFlow misreads a bracket or backslash in {folder}, and no temporary link to it can be made. Rename the folder. {error.Message}", error);
        }
    }

    public string? Location { get; }

    public void Dispose() => scratch?.Delete(recursive: true); // it removes the link, and does not follow it

    private static bool IsPattern(string path) => path.Contains('[') || (!OperatingSystem.IsWindows() && path.Contains('\\'));
}
