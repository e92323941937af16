using System.IO.Enumeration;
using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>Finds an engine's native library by looking at files: no Python runs.</summary>
/// <param name="Title">What an error calls the library.</param>
/// <param name="FilePattern">Its file's name, with a * for a version.</param>
/// <param name="FolderInWheel">Its folder under site-packages.</param>
/// <param name="Variable">The environment variable that names its place.</param>
/// <param name="Advice">What to do if it is nowhere.</param>
internal sealed record LibrarySearch(string Title, string FilePattern, string FolderInWheel, string Variable, string Advice)
{
    private static string Platform => OperatingSystem.IsWindows() ? "win" : OperatingSystem.IsMacOS() ? "osx" : "linux";

    /// <summary>The folder in which NuGet packages put this platform's libraries.</summary>
    private static string RuntimesFolder => $"runtimes/{Platform}-{RuntimeInformation.ProcessArchitecture.ToString().ToLowerInvariant()}/native";

    /// <param name="configured">The caller's own place for it.</param>
    /// <param name="objection">Why a file that was found will not do, or null if it will.</param>
    public string Find(string? configured, Func<string, string?>? objection = null)
    {
        List<string> tried = [];
        foreach ((string origin, string place) in Candidates(configured))
        {
            string? path = FileIn(Path.GetFullPath(place));
            if ((path is null ? "it is not there" : objection?.Invoke(path)) is not string reason)
            {
                return path!;
            }

            tried.Add($"  {place} ({origin}): {reason}.");
        }

        throw new KerasException($"{FilePattern} of {Title} was not found. Tried:\n{string.Join('\n', tried)}\n{Advice}");
    }

    private static IEnumerable<string> OnPath(string command) =>
        Path.GetFileName(command) != command || Path.Exists(command)
            ? []
            : (Environment.GetEnvironmentVariable("PATH") ?? "").Split(Path.PathSeparator)
                .Select(folder => Path.Combine(folder, OperatingSystem.IsWindows() ? Path.ChangeExtension(command, "exe") : command)).Where(File.Exists);

    /// <summary>The package folders of an environment or an interpreter.</summary>
    private static IEnumerable<string> SitePackages(string place)
    {
        // An interpreter is often a link out of its environment, so it is not followed.
        string[] roots = File.Exists(place) ? [Path.GetDirectoryName(place)!, Path.GetFullPath(Path.Combine(place, "..", ".."))] : [place];
        return
            from root in roots
            from lib in (string[])["lib", "lib64", "local/lib", "Lib"]
            let parent = Path.Combine(root, lib)
            where Directory.Exists(parent)
            from python in Directory.EnumerateDirectories(parent, "python3*").Append(parent)
            from name in (string[])["site-packages", "dist-packages"]
            select Path.Combine(python, name);
    }

    /// <summary>A place that the user names is the last one tried.</summary>
    private IEnumerable<(string Origin, string Place)> Candidates(string? configured)
    {
        if (configured is not null)
        {
            return [("the library argument", configured)];
        }

        if (Environments.Named(Variable) is [var library])
        {
            return [library];
        }

        (string, string) beside = ("beside the application", AppContext.BaseDirectory);
        return Environments.Named(Facts.PythonVariable) is [var (origin, python)]
            ? [beside, (origin, OnPath(python).FirstOrDefault() ?? python)]
            : [
                beside,
                .. Environments.Unnamed(),
                .. OnPath("python3").Concat(OnPath("python")).Take(1).Select(found => ("PATH", found)),
            ];
    }

    /// <summary>The place is the file itself, a folder, an environment or an interpreter.</summary>
    private string? FileIn(string place)
    {
        if (File.Exists(place) && FileSystemName.MatchesSimpleExpression(FilePattern, Path.GetFileName(place)))
        {
            return place;
        }

        return Directly(place) ?? Directly(Path.Combine(place, RuntimesFolder))
            ?? SitePackages(place).Prepend(place).Select(folder => Directly(Path.Combine(folder, FolderInWheel))).FirstOrDefault(path => path is not null);
    }

    private string? Directly(string folder) =>
        Directory.Exists(folder) ? Directory.EnumerateFiles(folder, FilePattern, new EnumerationOptions()).Min(StringComparer.Ordinal) : null;
}
