using System.ComponentModel;
using System.Diagnostics;
using System.Text;

namespace KerasCompat;

/// <summary>Runs provision.py on the first Python that can make an environment.</summary>
internal static class Provisioning
{
    // The tested versions, so that a dependency's next release cannot break a new install. Only the .nupkg has them.
    private const string Pins = "constraints.txt";

    private static readonly string[] Commands = ["python3", "python", .. Enumerable.Reverse(Facts.PythonVersions).Select(version => $"python{version}")];

    public static void Run(string? python)
    {
        string folder = Environments.Provisioned;
        Directory.CreateDirectory(Path.GetDirectoryName(folder)!);
        using FileStream alone = Lock($"{folder}.lock");
        if (Environments.IsProvisioned && Interpreter.Works(folder))
        {
            return; // another process made it meanwhile
        }

        DirectoryInfo scratch = Directory.CreateTempSubdirectory("keras-compat-");
        try
        {
            Unpack(scratch.CreateSubdirectory("bridge").FullName);
            List<string> tried = [];
            foreach (string command in python is null ? Commands : [python])
            {
                if (Attempt(command, scratch.FullName, folder) is not string problem)
                {
                    return;
                }

                tried.Add($"  {command}: {problem}");
            }

            throw new KerasException(
                $"No Python could make an environment. Tried:\n{string.Join('\n', tried)}\n"
                + $"Install Python {Facts.PythonVersions[0]} to {Facts.PythonVersions[^1]} and put it on the PATH, or pass its path to KerasRuntime.Provision.");
        }
        finally
        {
            scratch.Delete(recursive: true);
        }
    }

    private static void Unpack(string package)
    {
        File.WriteAllText(Path.Combine(package, "__init__.py"), "");
        foreach (string name in (string[])["probe.py", "provision.py", Pins])
        {
            using Stream content = Interpreter.Resource(name) ?? Stream.Null, file = File.Create(Path.Combine(package, name));
            content.CopyTo(file);
        }
    }

    /// <summary>What went wrong, or null.</summary>
    private static string? Attempt(string python, string scripts, string folder)
    {
        ProcessStartInfo start = new(File.Exists(python) ? Path.GetFullPath(python) : python, ["-m", "bridge.provision", folder, $"--constraint=bridge/{Pins}", .. Facts.Requirements])
        {
            RedirectStandardOutput = true,
            RedirectStandardError = true,
            StandardOutputEncoding = Encoding.UTF8,
            StandardErrorEncoding = Encoding.UTF8,
            CreateNoWindow = true,
            WorkingDirectory = scripts,
            Environment = { ["PYTHONPATH"] = scripts, ["PYTHONUTF8"] = "1" },
        };
        try
        {
            using Process process = Process.Start(start)!;
            Task<string> errors = Interpreter.ReadAll(process.StandardError);
            while (process.StandardOutput.ReadLine() is string line)
            {
                KerasRuntime.ErrorOutput.WriteLine(line);
            }

            process.WaitForExit();
            return process.ExitCode == 0 ? null : errors.Result.Trim().Split('\n')[^1];
        }
        catch (Win32Exception error)
        {
            return $"it cannot be run: {new Win32Exception(error.NativeErrorCode).Message}.";
        }
    }

    /// <summary>The system frees the lock if its holder is killed.</summary>
    private static FileStream Lock(string path)
    {
        // A folder that cannot be written fails here, and not in the loop below.
        File.Create($"{path}.{Guid.NewGuid():N}", 1, FileOptions.DeleteOnClose).Dispose();
        while (true)
        {
            try
            {
                return new(path, FileMode.OpenOrCreate, FileAccess.ReadWrite, FileShare.None);
            }
            catch (IOException) when (File.Exists(path))
            {
                Thread.Sleep(500);
            }
        }
    }
}
